#pragma once

#include <map>
#include <string>
#include <tuple>

#include "etforge/analysis/bounds.h"
#include "etforge/analysis/rank_time.h"
#include "etforge/cost/memory_use.h"
#include "etforge/driver/simulate.h"
#include "etforge/trace/model_facts.h"
#include "etforge/trace/unknown_work.h"

namespace etforge {

// Where a simulated run's time goes.
struct Breakdown {
  struct Calls {
    Total count = 0;
    Total bytes = 0;
    Total time = 0;  // Counted from when the last member arrived.
    // The number of calls whose size is unknown, and their part of the time.
    Total unknown_sizes = 0;
    Total unknown_time = 0;
    double link_bandwidth = 0;  // What the links allow as a bus bandwidth; of its first group.
  };

  Rank num_npus = 0;
  Nanoseconds time = 0;  // Of the whole trace.
  // The lowest rank that ends last, and its three parts of that time.
  Rank last_rank = 0;
  Nanoseconds compute = 0;
  Nanoseconds slowdown = 0;  // Part of `compute`, as in RankTime.
  Nanoseconds exposed = 0;   // Transfer that no compute covers.
  Nanoseconds idle = 0;
  Nanoseconds host_wait = 0;  // The part of `idle` in which the device waits for a launch.
  std::map<std::string, Nanoseconds> exposed_by_axis;
  // The chain of nodes that decides the time: by operator class, or kind of transfer and axis.
  std::map<std::string, Nanoseconds> critical_path;
  Nanoseconds sharing = 0;  // What its transfers lose by sharing the links of a fabric.
  Bounds bounds;
  // For a calibrated system: the parts of that path that rest on constants which were not measured.
  std::optional<std::map<std::string, Nanoseconds>> unmeasured;
  // Summed over ranks; by axis, kind and group size.
  std::map<std::tuple<std::string, CollectiveKind, Rank>, Calls> collectives;

  ModelFacts model;
  MemoryUse memory;
  std::string stack;
  // Matrix FLOPs without recomputation, as a share of the peak. If some work is unknown, only the
  // second is set, as a lower bound. Both are 0 without FLOPs, and for a stand-in device.
  double flop_utilisation = 0;
  double least_flop_utilisation = 0;
  UnknownWork unknown_work;

  std::uint64_t steps() const { return std::max<std::uint64_t>(model.steps, 1); }
  double per_second(std::uint64_t per_step) const;
  Json to_json() const;
};

Breakdown break_down(const Simulation& simulation, const System& system);

// In bytes a nanosecond, scaled as nccl-tests does so that it compares with a link's bandwidth.
double bus_bandwidth(CollectiveKind kind, Rank members, const Breakdown::Calls& calls);

}  // namespace etforge
