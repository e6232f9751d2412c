#include "etforge/simulator_bridge/host_time.h"

#include <algorithm>

namespace etforge {

std::vector<Nanoseconds> exposed_host_times(const Graph& graph, const Outline& outline) {
  if (std::ranges::none_of(graph.nodes, &Node::on_host)) return {};
  std::vector<Nanoseconds> ends(graph.size());
  // Both lists come out in order of time, without overlaps.
  std::vector<NodeIndex> on_host;
  std::vector<NodeIndex> on_device;
  for (const NodeIndex index : outline.order) {
    const Node& node = graph.nodes[index];
    Nanoseconds start = 0;
    for (const Dependency edge : graph.parents(index)) start = std::max(start, ends[edge.parent()]);
    if (node.on_host ? !node.is_communication() : node.type == NodeType::kCompute) {
      std::vector<NodeIndex>& queue = node.on_host ? on_host : on_device;
      if (!queue.empty()) start = std::max(start, ends[queue.back()]);
      queue.push_back(index);
    }
    ends[index] = std::min(start, INT64_MAX - kLongestDuration) + node.duration;
  }

  const auto start_of = [&](NodeIndex index) { return ends[index] - graph.nodes[index].duration; };
  std::vector<Nanoseconds> exposed(graph.size());
  auto first_busy = on_device.begin();
  for (const NodeIndex index : on_host) {
    exposed[index] = graph.nodes[index].duration;
    while (first_busy != on_device.end() && ends[*first_busy] <= start_of(index)) ++first_busy;
    for (auto busy = first_busy; busy != on_device.end() && start_of(*busy) < ends[index]; ++busy) {
      exposed[index] -=
          std::min(ends[index], ends[*busy]) - std::max(start_of(index), start_of(*busy));
    }
  }
  return exposed;
}

}  // namespace etforge
