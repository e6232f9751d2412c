#pragma once

#include <map>
#include <string>
#include <tuple>

#include "etforge/driver/simulate.h"
#include "etforge/trace/model_facts.h"
#include "etforge/trace/unknown_work.h"

namespace etforge {

// Tells the compute nodes of a rank's device. In a run without a device, the host does the
// computing.
class DeviceWork {
 public:
  explicit DeviceWork(const Graph& graph);

  bool is_on_host() const { return is_on_host_; }
  bool includes(const Node& node) {
    return node.type == NodeType::kCompute && node.on_host == is_on_host_ &&
           (!is_on_host_ || !is_delay(node, annotations_.of(node)));
  }

 private:
  bool is_on_host_;
  AnnotationCache annotations_;
};

// The time for which one rank computes, and that for which only data moves.
struct RankTime {
  Nanoseconds compute = 0;
  Nanoseconds slowdown = 0;  // The part of that by which nodes outlast their own durations.
  Nanoseconds exposed = 0;
  std::map<std::string, Nanoseconds> exposed_by_axis;
};
RankTime split_rank_time(const Simulation& simulation, ClassIndex rank_class);

// Where a simulated run's time goes.
struct Breakdown {
  struct Calls {
    Total count = 0;
    Total bytes = 0;
    Total time = 0;  // From when the last member came.
    // Those of the calls whose size is unknown, and their part of the time.
    Total unknown_sizes = 0;
    Total unknown_time = 0;
  };

  Rank num_npus = 0;
  Nanoseconds time = 0;  // Of the whole trace.
  // The lowest rank that ends last, and its three parts of that time.
  Rank last_rank = 0;
  Nanoseconds compute = 0;
  Nanoseconds slowdown = 0;  // Part of `compute`, as in RankTime.
  Nanoseconds exposed = 0;   // Transfer that no compute covers.
  Nanoseconds idle = 0;
  std::map<std::string, Nanoseconds> exposed_by_axis;
  // The chain of nodes that decides the time: by operator class, or kind of transfer and axis.
  std::map<std::string, Nanoseconds> critical_path;
  // Summed over ranks; by axis, kind and group size.
  std::map<std::tuple<std::string, CollectiveKind, Rank>, Calls> collectives;

  ModelFacts model;
  Total peak_memory = 0;
  // Of the peak, by matrix FLOPs that are not done a second time. If some work is unknown, only the
  // second is set, as a lower bound. Both are 0 without FLOPs, and if the peaks are another
  // device's.
  double flop_utilisation = 0;
  double least_flop_utilisation = 0;
  UnknownWork unknown_work;

  std::uint64_t steps() const { return std::max<std::uint64_t>(model.steps, 1); }
  double per_second(std::uint64_t per_step) const;
  Json to_json() const;
};

// Whether the node's time is that of moving data, which a host's record of a call is not.
bool is_transfer(const Node& node);

Breakdown break_down(const Simulation& simulation, const Device& device);

// In bytes a nanosecond, scaled as nccl-tests does so that it compares with a link's bandwidth.
double bus_bandwidth(CollectiveKind kind, Rank members, const Breakdown::Calls& calls);

}  // namespace etforge
