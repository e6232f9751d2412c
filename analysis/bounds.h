// What bounds a step. docs/simulation.md names the bounds.
//
// Each bound has a part of the critical path, and a run without it:
// - `host`: the host's nodes, and waits for a launch. Without it: as `--host 0%`.
// - `compute`, `memory`: kernels to the right and to the left of the ridge of the device's
//   roofline. Those without bytes count as compute, and loads and stores as memory. Without it:
//   they take no time.
// - `network`: collectives and messages. Without it: they take no time.
// - `straggler`: a late start, and the share by which a rank has more to compute than the median
//   one. Without it: no rank has more, or starts later.
// - `bubble`: the kernels by which the path has more than one rank's work, if it passes a message.
//   Otherwise they count for `straggler`. Without it: no rank waits for a message.
//
// The largest part is named. A bubble or a late rank is named before the kernels once it has a
// quarter of the path.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "etforge/analysis/critical_path.h"
#include "etforge/system/system.h"
#include "etforge/trace/node_roles.h"

namespace etforge {

enum class Bound : std::uint8_t { kHost, kCompute, kMemory, kNetwork, kBubble, kStraggler };
inline constexpr unsigned kBounds = 6;
std::string_view name_of(Bound bound);

// The critical path, split by what its time is owed to.
struct Bounds {
  Nanoseconds of(Bound bound) const { return times.at(static_cast<std::size_t>(bound)); }
  double share_of(Bound bound) const;
  Bound chief() const;
  // Says what bounds the step. `without_host` is the step's time with a host that costs nothing.
  std::string sentence(std::optional<Nanoseconds> without_host) const;

  std::array<Nanoseconds, kBounds> times{};
  std::string tier;    // The part of the network with the most of its time.
  Rank late_rank = 0;  // The one with the most of the stragglers' time.
};

Bounds find_bounds(const Simulation& simulation, const CriticalPath& path, const System& system);

// Returns the time of the path that rests on each constant which a calibration did not measure.
std::map<std::string, Nanoseconds> time_by_unmeasured_key(const Simulation& simulation,
                                                          const CriticalPath& path,
                                                          const System& system);

// Returns kHost, kCompute, kMemory or kNetwork: what limits the node by itself.
class NodeBounds {
 public:
  NodeBounds(const Graph& graph, const Device& device)
      : roles_(graph), annotations_(graph), device_(device) {}
  Bound of(const Node& node);

 private:
  NodeRoles roles_;
  AnnotationCache annotations_;
  const Device& device_;
};

// How long each graph's kernels take, and those of the median rank at its pace.
struct KernelLoads {
  KernelLoads(const Matching& matching, const Imperfections& imperfections);

  std::vector<double> by_graph;
  double median = 0;
};

}  // namespace etforge
