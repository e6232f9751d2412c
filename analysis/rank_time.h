// Where the time of one rank goes.
#pragma once

#include <array>
#include <map>
#include <string>

#include "etforge/simulator/simulation.h"
#include "etforge/trace/node_roles.h"

namespace etforge {

// The name under which a transfer's time is summed.
std::string axis_name(const Node& node, const Annotations& notes);

// Selects the compute nodes of a rank's device, or of its host if the run has no device.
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

// Splits one rank's time into compute and exposed communication.
struct RankTime {
  Nanoseconds compute = 0;
  Nanoseconds slowdown = 0;  // The part of `compute` by which nodes exceed their own durations.
  Nanoseconds exposed = 0;
  Nanoseconds host_wait = 0;
  std::map<std::string, Nanoseconds> exposed_by_axis;
};
RankTime split_rank_time(const Simulation& simulation, ClassIndex rank_class);

// Why a device neither computes nor transfers. Where several hold, the first counts.
enum class IdleCause : std::uint8_t { kStart, kLatePeer, kMessage, kFinished, kHost };
inline constexpr unsigned kIdleCauses = 5;
std::string_view name_of(IdleCause cause);

// Splits what split_rank_time() leaves of `run_time`.
std::array<Nanoseconds, kIdleCauses> split_idle_time(const Simulation& simulation,
                                                     ClassIndex rank_class, Nanoseconds run_time);

}  // namespace etforge
