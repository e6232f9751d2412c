#include "etforge/simulator_bridge/cost_model.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/trace/model_facts.h"

namespace etforge {

Nanoseconds to_duration(double nanoseconds) {
  return static_cast<Nanoseconds>(std::min(nanoseconds, static_cast<double>(kLongestDuration)) +
                                  0.5);  // NOLINT(bugprone-incorrect-roundings): never negative
}

void model_durations(TraceSet& set, const Device& device) {
  parallel_for(set.graphs.size(), [&](std::size_t i) {
    Graph& graph = set.graphs[i];
    AnnotationCache annotations(graph);
    for (Node& node : graph.nodes) {
      if (node.origin != DurationOrigin::kModelled || !node.has_work()) continue;
      const DataType dtype = annotations.of(node).dtype;
      if (node.flops > 0 && device.peak(dtype) == 0) {
        throw Error(code::kBadSystem,
                    fmt::format("\"{}\" computes in {}, for which the device {} has no peak",
                                graph.name(node), name_of(dtype), device.name),
                    fmt::format("give it one, as with --set system.device.peak_flops.{}=100TFLOP/s",
                                name_of(dtype)));
      }
      const double computing =
          node.flops > 0 ? static_cast<double>(node.flops) / device.peak(dtype) : 0;
      node.duration = to_duration(
          std::max(computing, static_cast<double>(node.bytes) / device.memory_bandwidth));
    }
  });
}

Diagnostics check_memory(const TraceSet& set, const Device& device) {
  const MemoryPeak peak = peak_memory(set);
  if (device.memory == 0 || static_cast<double>(peak.total) <= device.memory) return {};
  std::vector<std::string> parts;
  for (unsigned kind = 0; kind < kMemoryKinds; ++kind) {
    if (peak.by_kind[kind] > 0)
      parts.push_back(fmt::format("{} {}", name_of(static_cast<MemoryKind>(kind)),
                                  format_bytes(peak.by_kind[kind])));
  }
  const bool is_mostly_activations =
      2 * peak.by_kind[static_cast<unsigned>(MemoryKind::kActivations)] > peak.total;
  return {as_warning(
      {.code = code::kOutOfMemory,
       .message = fmt::format("rank {} needs {} at its peak ({}), but the device {} has {}",
                              peak.rank, format_bytes(peak.total), fmt::join(parts, ", "),
                              device.name, format_bytes(static_cast<Total>(device.memory))),
       .hint = is_mostly_activations
                   ? "try recomputation, sequence parallelism or a smaller micro-batch"
                   : "split the model further, by tensor or pipeline parallelism or with ZeRO",
       .ranks = {peak.rank}})};
}

decltype(PlayRules::cost) rough_costs(const Matching& matching, const AstraConfig& config) {
  const Shape shape = config.shape();
  const auto path_through = [&](std::size_t index) {
    const Dimension& dimension = config.network[index];
    const double hops = dimension.topology == Topology::kSwitch ? 2 : 1;
    return Link{dimension.link.bandwidth, hops * dimension.link.latency};
  };
  // For each class, the outermost link of each of its groups, and then of each of its peers.
  std::vector<std::vector<Link>> links(matching.classes());
  for (ClassIndex owner = 0; owner < matching.classes(); ++owner) {
    const Rank rank = matching.first_rank(owner);
    for (const Group& group : matching.graph(owner).groups)
      links[owner].push_back(path_through(shape.outermost_of(group, rank)));
    for (const Peer& peer : matching.graph(owner).peers) {
      links[owner].push_back(
          path_through(shape.outermost_between(rank, static_cast<Rank>(peer.of(rank)))));
    }
  }
  const auto chunks = static_cast<double>(config.splits());
  return [&matching, links = std::move(links), chunks](ClassIndex owner, const Node& node) {
    if (!node.is_collective() && !node.is_message()) return node.duration;
    const Graph& graph = matching.graph(owner);
    const Link& link = links[owner][node.link + (node.is_message() ? graph.groups.size() : 0)];
    const double transfer = static_cast<double>(node.bytes) / link.bandwidth;
    if (node.is_message()) return to_duration(link.latency + transfer);
    // As a ring, one chunk after another.
    const double members = graph.groups[node.link].size();
    const double steps = (members - 1) * (node.kind == CollectiveKind::kAllReduce ? 2 : 1);
    return to_duration(steps * (chunks * link.latency + transfer / members));
  };
}

}  // namespace etforge
