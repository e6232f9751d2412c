#include "etforge/simulator_bridge/lowering/serial_compute.h"

#include <algorithm>
#include <array>

namespace etforge {
namespace {

struct Interval {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  NodeIndex node = 0;
  auto operator<=>(const Interval&) const = default;
};

// Sorts the intervals, and cuts from each what earlier ones cover.
void remove_overlaps(std::vector<Interval>& intervals) {
  // They are nearly in order already, which suits a merge sort.
  std::ranges::stable_sort(intervals);
  Nanoseconds covered = 0;
  for (Interval& interval : intervals) {
    interval.start = std::max(interval.start, covered);
    interval.end = std::max(interval.end, covered);
    covered = interval.end;
  }
}

}  // namespace

std::vector<Nanoseconds> serial_compute_times(const Graph& graph, const IssueOrder& issue_order) {
  const auto is_recorded = [](const Node& node) {
    return node.origin == DurationOrigin::kRecorded;
  };
  if (std::ranges::none_of(graph.nodes,
                           [&](const Node& node) { return node.on_host || is_recorded(node); }))
    return {};
  std::vector<Nanoseconds> ends(graph.size());
  std::vector<Interval> on_host;
  std::vector<Interval> on_device;
  // Recorded nodes follow only their edges. Others also queue for the one host or device.
  std::array<Nanoseconds, 2> queue_ends{};
  for (const NodeIndex index : issue_order.order) {
    const Node& node = graph.nodes[index];
    const bool computes = node.on_host ? !node.is_communication() : node.type == NodeType::kCompute;
    Nanoseconds& queue_end = queue_ends.at(node.on_host ? 1 : 0);
    const bool queues = computes && !is_recorded(node);
    Nanoseconds start = queues ? queue_end : 0;
    for (const Dependency edge : graph.parents(index)) start = std::max(start, ends[edge.parent()]);
    ends[index] = std::min(start, INT64_MAX - kLongestDuration) + node.duration;
    if (queues) queue_end = ends[index];
    if (computes && node.duration > 0)
      (node.on_host ? on_host : on_device)
          .push_back({ends[index] - node.duration, ends[index], index});
  }
  remove_overlaps(on_host);
  remove_overlaps(on_device);

  std::vector<Nanoseconds> times(graph.size());
  for (const Interval& kernel : on_device) times[kernel.node] = kernel.end - kernel.start;
  auto first_busy = on_device.begin();
  for (const Interval& host : on_host) {
    times[host.node] = host.end - host.start;
    while (first_busy != on_device.end() && first_busy->end <= host.start) ++first_busy;
    for (auto busy = first_busy; busy != on_device.end() && busy->start < host.end; ++busy)
      times[host.node] -= std::min(host.end, busy->end) - std::max(host.start, busy->start);
  }
  return times;
}

}  // namespace etforge
