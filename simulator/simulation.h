#pragma once

#include <memory>
#include <vector>

#include "etforge/simulator/load_curve.h"
#include "etforge/simulator/run_times.h"
#include "etforge/system/fabric.h"

namespace etforge {

// When each node of a set ran.
struct Simulation {
  Diagnostics findings;
  // The rest is there only if the findings have no error.
  std::unique_ptr<const TraceSet> set;  // As it ran, so for ASTRA-sim perhaps lowered.
  std::unique_ptr<const Matching> matching;
  RunTimes times;
  // These four are for a system with a fabric. Each link has two arcs, the first from `a` to `b`.
  std::shared_ptr<const Fabric> fabric;
  std::vector<double> arc_bytes;
  std::vector<LoadCurve> tier_loads;
  // By rank class, and sorted: the transfers that took longer for sharing links, and by how much.
  std::vector<std::vector<std::pair<NodeIndex, Nanoseconds>>> sharing_delays;
  // If the run was not folded: one rank of each class that folding would have found.
  std::vector<Rank> sample;

  Nanoseconds end_of(ClassIndex rank_class) const { return times.end_of(rank_class); }
  std::vector<Nanoseconds> ends_by_rank() const;

  Nanoseconds sharing_delay(Matching::Endpoint node) const;
  // Returns when a communication node's data began to move, but no earlier than its own start.
  Nanoseconds transfer_start(Matching::Endpoint node) const;
  // Returns whichever member of the node's collective, or end of its message, arrived last.
  Matching::Endpoint last_to_come(Matching::Endpoint node) const;
};

}  // namespace etforge
