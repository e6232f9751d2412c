#include "etforge/simulator/builtin/rank_program.h"

#include <array>
#include <utility>

#include "etforge/trace/annotations.h"
#include "etforge/trace/model_facts.h"

namespace etforge {
namespace {

RankProgram::Role role_of(const Graph& graph, const Node& node) {
  using enum RankProgram::Role;
  if (node.is_collective()) return kCollective;
  if (node.is_message()) return node.type == NodeType::kSend ? kSend : kRecv;
  if (node.is_memory() && !has_own_time(node)) return kMemory;
  if (!node.is_device_compute() || node.origin == DurationOrigin::kRecorded)
    return keeps_pace(graph, node) ? kPaced : kTimed;
  if (node.duration == 0) return kInstant;
  if (node.origin == DurationOrigin::kModelled) return kModelled;
  return node.has_work() && Annotations::decode(graph.extras(node)).op != OperatorClass::kOther
             ? kMeasured
             : kGiven;
}

// Nodes with the same extras cost the same.
class LaunchTimes {
 public:
  LaunchTimes(const Graph& graph, const Stack::Host& host)
      : graph_(graph),
        host_(host),
        are_free_(host.launch_time + host.expert_time + host.routing_time == 0 ||
                  model_facts(graph).parameters == 0) {}

  Nanoseconds of(const Node& node) {
    if (are_free_ || has_own_time(node)) return 0;
    auto& [extras, time] = known_[static_cast<std::size_t>(node.extras) % known_.size()];
    if (std::exchange(extras, node.extras) != node.extras) time = launch_time(graph_, node, host_);
    return time;
  }

 private:
  const Graph& graph_;
  const Stack::Host& host_;
  bool are_free_;
  std::array<std::pair<StringId, Nanoseconds>, 509> known_{};
};

}  // namespace

Nanoseconds launch_time(const Graph& graph, const Node& node, const Stack::Host& costs) {
  const Annotations notes = Annotations::decode(graph.extras(node));
  if (notes.pass == Pass::kNone || notes.is_captured) return 0;
  double time = costs.launch_time;
  if (notes.is_grouped && !notes.shape.empty())
    time += costs.expert_time * static_cast<double>(notes.shape[0]);
  if (notes.op == OperatorClass::kRouting) time += costs.routing_time;
  return to_duration(time);
}

RankProgram::RankProgram(const Graph& graph, const IssueOrder& order, const Stack::Host& host)
    : children(order.children) {
  // An interrupted stretch is planned again, so a long one could cost much.
  constexpr std::uint8_t kLongestChain = 32;
  LaunchTimes launches(graph, host);
  steps.reserve(graph.size());
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const Node& node = graph.nodes[index];
    Step& step = steps.emplace_back(
        Step{node.duration, launches.of(node), node.id, kNone, kNone, 1, role_of(graph, node)});
    if (!step.is_kernel()) step.slot = slots++;
    const std::size_t parents = graph.parents(index).size();
    if (parents == 0) roots.push_back(index);
    if (parents < 2) continue;
    step.join = parents_of_joins.size();
    parents_of_joins.push_back(parents);
  }
  for (NodeIndex first = 0; first < graph.size();) {
    NodeIndex end = first + 1;
    if (steps[first].is_kernel()) {
      steps[first].slot = chains++;
      while (end - first < kLongestChain &&
             std::ranges::equal(children->of(end - 1), std::array{end}) &&
             steps[end].role == steps[first].role && steps[end].join == kNone)
        ++end;
    }
    for (; first < end; ++first) steps[first].chain = end - first;
  }
}

}  // namespace etforge
