#pragma once

#include <memory>
#include <vector>

#include "etforge/simulator/engine.h"

namespace etforge {

// When each node of a set ran.
struct Simulation {
  Diagnostics findings;
  // The rest is there only if the findings have no error.
  std::unique_ptr<const TraceSet> set;  // As it ran, so for ASTRA-sim perhaps lowered.
  std::unique_ptr<const Matching> matching;
  Timetable times;
  // If every rank ran by itself: one of each class that it could have been in.
  std::vector<Rank> sample;

  Nanoseconds end_of(ClassIndex rank_class) const;
  // When a communication node's data began to move, for it: no earlier than its own start.
  Nanoseconds transfer_start(Matching::Endpoint node) const;
  // The member of its call or the end of its message that came last.
  Matching::Endpoint last_to_come(Matching::Endpoint node) const;
};

}  // namespace etforge
