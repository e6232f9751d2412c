#include "etforge/analysis/without_bound.h"

#include "etforge/trace/recorded_names.h"

namespace etforge {
namespace {

void remove_nodes_bound_by(Bound bound, Graph& graph, const Device& device) {
  NodeBounds bounds(graph, device);
  for (Node& node : graph.nodes) {
    if (bounds.of(node) == bound) scale_node(graph, node, 0);
  }
}

// With no message to wait for, each stage of a pipeline runs at its own pace.
void remove_messages(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.is_message()) node = {.id = node.id, .name = node.name, .type = NodeType::kMetadata};
  }
}

// All ranks start together, and none has more to compute than the median one.
void remove_lateness(TraceSet& set, const Matching& matching) {
  const KernelLoads loads(matching, {});
  for (std::size_t i = 0; i < set.graphs.size(); ++i) {
    Graph& graph = set.graphs[i];
    const NodeRoles roles(graph);
    const double share = loads.by_graph[i] > loads.median ? loads.median / loads.by_graph[i] : 1;
    for (Node& node : graph.nodes) {
      if (roles.of(node) == NodeRoles::kKernel) scale_node(graph, node, share);
      if (graph.name(node) == kStartOffset) node.duration = 0;
    }
  }
}

}  // namespace

Nanoseconds FinishedRun::step_time_without(Bound bound) const {
  TraceSet set = *simulation.set;
  System changed = system;
  if (bound == Bound::kHost) WhatIf{.host = 0}.apply(changed);
  if (bound == Bound::kStraggler) {
    changed.imperfections.slow_ranks.clear();
    changed.imperfections.jitter = 0;
    remove_lateness(set, *simulation.matching);
  }
  for (Graph& graph : set.graphs) {
    if (bound == Bound::kBubble) remove_messages(graph);
    remove_nodes_bound_by(bound, graph, system.device);
  }
  return time_of_rerun(set, changed, folding) / static_cast<Nanoseconds>(breakdown.steps());
}

std::optional<Nanoseconds> FinishedRun::step_time_without_bounding_host() const {
  if (breakdown.bounds.chief() != Bound::kHost) return std::nullopt;
  return step_time_without(Bound::kHost);
}

void FinishedRun::add_summary(Json& json) const {
  const std::optional<Nanoseconds> without_host = step_time_without_bounding_host();
  json.add("bound_by", name_of(breakdown.bounds.chief()));
  json.add("summary", breakdown.bounds.sentence(without_host));
  if (without_host) json.add("step_time_without_host_ns", *without_host);
}

}  // namespace etforge
