#include "etforge/analysis/rank_time.h"

#include <algorithm>
#include <utility>

#include "etforge/trace/recorded_names.h"

namespace etforge {
namespace {

struct NodeSpan {
  Nanoseconds start;
  Nanoseconds end;
  NodeIndex node;
  auto operator<=>(const NodeSpan&) const = default;
};

// Sorts, and cuts away what an earlier span covers.
void untangle(std::vector<NodeSpan>& spans) {
  if (!std::ranges::is_sorted(spans)) std::ranges::sort(spans);
  Nanoseconds covered = 0;
  for (NodeSpan& span : spans) {
    span.start = std::max(span.start, covered);
    span.end = std::max(span.end, span.start);
    covered = span.end;
  }
}

Nanoseconds covered_time(std::vector<NodeSpan>& spans) {
  untangle(spans);
  Nanoseconds sum = 0;
  for (const NodeSpan& span : spans) sum += span.end - span.start;
  return sum;
}

}  // namespace

std::string axis_name(const Node& node, const Annotations& notes) {
  if (node.is_memory() || node.stands_alone) return "remote memory";
  return notes.axis.empty() ? "(no axis)" : std::string(notes.axis);
}

DeviceWork::DeviceWork(const Graph& graph)
    : is_on_host_(std::ranges::none_of(graph.nodes, &Node::is_device_compute)),
      annotations_(graph) {}

// Sweeps over the rank's timeline. Time in which transfers overlap goes to the first to begin.
RankTime split_rank_time(const Simulation& simulation, ClassIndex rank_class) {
  const Graph& graph = simulation.matching->graph(rank_class);
  DeviceWork device_work(graph);
  std::vector<NodeSpan> computing;
  std::vector<NodeSpan> moving;
  RankTime result;
  AnnotationCache annotations(graph);
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const Node& node = graph.nodes[index];
    const NodeTimes& times = simulation.times[rank_class][index];
    // A transfer is not exposed while the device waits for the host anyway.
    const Nanoseconds host_wait = simulation.times.host_wait({rank_class, index});
    result.host_wait += host_wait;
    if (device_work.includes(node))
      computing.push_back({times.start - host_wait, times.end, index});
    if (is_transfer(node))
      moving.push_back({simulation.transfer_start({rank_class, index}), times.end, index});
  }
  untangle(computing);
  untangle(moving);
  for (const NodeSpan& span : computing) {
    result.compute += span.end - span.start;
    result.slowdown +=
        std::max<Nanoseconds>(span.end - span.start - graph.nodes[span.node].duration, 0);
  }

  result.compute -= result.host_wait;
  result.slowdown -= result.host_wait;
  auto first = computing.begin();
  for (const NodeSpan& span : moving) {
    Nanoseconds exposed = span.end - span.start;
    while (first != computing.end() && first->end <= span.start) ++first;
    for (auto busy = first; busy != computing.end() && busy->start < span.end; ++busy)
      exposed -= std::min(span.end, busy->end) - std::max(span.start, busy->start);
    const Node& node = graph.nodes[span.node];
    if (exposed > 0) result.exposed_by_axis[axis_name(node, annotations.of(node))] += exposed;
    result.exposed += exposed;
  }
  return result;
}

std::string_view name_of(IdleCause cause) {
  static constexpr std::array<std::string_view, kIdleCauses> kNames = {
      "start", "late_peer", "message", "finished", "host"};
  return kNames.at(static_cast<std::size_t>(cause));
}

std::array<Nanoseconds, kIdleCauses> split_idle_time(const Simulation& simulation,
                                                     ClassIndex rank_class, Nanoseconds run_time) {
  const Graph& graph = simulation.matching->graph(rank_class);
  DeviceWork device_work(graph);
  std::vector<NodeSpan> explained;
  std::array<std::vector<NodeSpan>, kIdleCauses> waits;
  const auto wait = [&](IdleCause cause, Nanoseconds start, Nanoseconds end) {
    if (start < end) waits.at(static_cast<std::size_t>(cause)).push_back({start, end, kNoNode});
  };
  Nanoseconds launching = 0;
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const Node& node = graph.nodes[index];
    const NodeTimes& times = simulation.times[rank_class][index];
    const Nanoseconds host_wait = simulation.times.host_wait({rank_class, index});
    launching += host_wait;
    if (device_work.includes(node)) {
      explained.push_back({times.start - host_wait, times.end, index});
    } else if (is_transfer(node)) {
      const Nanoseconds moving = simulation.transfer_start({rank_class, index});
      explained.push_back({moving, times.end, index});
      wait(node.is_message() ? IdleCause::kMessage : IdleCause::kLatePeer, times.start, moving);
    } else if (graph.name(node) == kStartOffset) {
      wait(IdleCause::kStart, times.start, times.end);
    }
  }
  wait(IdleCause::kFinished, simulation.end_of(rank_class), run_time);
  wait(IdleCause::kHost, 0, run_time);

  std::array<Nanoseconds, kIdleCauses> idle{};
  Nanoseconds before = covered_time(explained);
  for (unsigned cause = 0; cause < kIdleCauses; ++cause) {
    explained.insert(explained.end(), waits.at(cause).begin(), waits.at(cause).end());
    const Nanoseconds after = covered_time(explained);
    idle.at(cause) = after - std::exchange(before, after);
  }
  idle.at(static_cast<std::size_t>(IdleCause::kHost)) += launching;
  return idle;
}

}  // namespace etforge
