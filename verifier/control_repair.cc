#include "etforge/verifier/control_repair.h"

#include <algorithm>
#include <queue>

#include <fmt/format.h>

#include "etforge/feeder/feeder.h"
#include "etforge/verifier/finding_log.h"

namespace etforge {
namespace {

// Only recorded traces have host nodes. A cycle in any other trace is left for its author to fix.
bool is_from_caller(const Graph& graph, NodeIndex node, Dependency edge) {
  return edge.is_control() && (graph.nodes[node].on_host || graph.nodes[edge.parent()].on_host);
}

// Returns each node's position in a topological order that ignores an edge from a caller only when
// no node is ready. A node that can never run gets kNoNode.
std::vector<NodeIndex> run_order(const Graph& graph) {
  struct Waiting {
    std::uint32_t all = 0;
    std::uint32_t binding = 0;
  };
  std::vector<Waiting> waiting(graph.size());
  std::vector<std::vector<std::pair<NodeIndex, bool>>> children(graph.size());
  // Nodes that are ready sort before those that only callers hold back.
  std::priority_queue<std::pair<bool, NodeIndex>, std::vector<std::pair<bool, NodeIndex>>,
                      std::greater<>>
      candidates;
  const auto offer = [&](NodeIndex node) {
    if (waiting[node].binding == 0) candidates.emplace(waiting[node].all > 0, node);
  };
  for (NodeIndex node = 0; node < graph.size(); ++node) {
    for (const Dependency edge : graph.parents(node)) {
      const bool binds = !is_from_caller(graph, node, edge);
      children[edge.parent()].emplace_back(node, binds);
      waiting[node] = {waiting[node].all + 1, waiting[node].binding + (binds ? 1 : 0)};
    }
    offer(node);
  }
  std::vector<NodeIndex> places(graph.size(), kNoNode);
  for (NodeIndex next = 0; !candidates.empty();) {
    const NodeIndex node = candidates.top().second;
    candidates.pop();
    if (places[node] != kNoNode) continue;
    places[node] = next++;
    for (const auto& [child, binds] : children[node]) {
      waiting[child] = {waiting[child].all - 1, waiting[child].binding - (binds ? 1 : 0)};
      offer(child);
    }
  }
  return places;
}

void repair(Graph& graph, std::span<const Rank> ranks, FindingLog& log) {
  const auto report = [&](std::string_view kind, NodeIndex node, NodeId parent,
                          std::string_view why) {
    log.add(code::kDroppedDependency, kind, ranks, [&] {
      return as_warning(
          {.message =
               fmt::format("dropped the {} control dependency of rank {}, {} on node {}, which {}",
                           kind, ranks[0], describe_node(graph, node), parent, why),
           .nodes = {graph.nodes[node].id}});
    });
  };
  std::erase_if(graph.dangling, [&](const DanglingDependency& edge) {
    if (edge.is_control) report("dangling", edge.node, edge.missing, "is not in the file");
    return edge.is_control;
  });

  if (std::ranges::none_of(graph.dependencies, &Dependency::is_control) ||
      find_cycle(graph).empty())
    return;
  const std::vector<NodeIndex> places = run_order(graph);
  if (std::ranges::count(places, kNoNode) > 0) return;  // The verifier will show the cycle.
  std::vector<Dependency> kept;
  std::vector<std::uint32_t> starts = {0};
  for (NodeIndex node = 0; node < graph.size(); ++node) {
    for (const Dependency edge : graph.parents(node)) {
      if (places[edge.parent()] < places[node]) {
        kept.push_back(edge);
      } else {
        report("circular", node, graph.nodes[edge.parent()].id, "cannot run before it");
      }
    }
    starts.push_back(static_cast<std::uint32_t>(kept.size()));
  }
  graph.dependencies = std::move(kept);
  graph.dependency_starts = std::move(starts);
}

}  // namespace

Diagnostics repair_control_dependencies(TraceSet& set) {
  if (!set.provenance) return {};
  FindingLog log;
  const std::vector<std::vector<Rank>> ranks = set.ranks_by_graph();
  for (GraphIndex i = 0; i < set.graphs.size(); ++i) repair(set.graphs[i], ranks[i], log);
  return std::move(log).finish();
}

}  // namespace etforge
