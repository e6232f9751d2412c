#include "etforge/analysis/graph_part.h"

#include <algorithm>

namespace etforge {
namespace {

bool is_selected(const Graph& graph, const Node& node, const Selection& selection) {
  const auto holds = [&](const auto& run) { return node.id >= run.first && node.id <= run.second; };
  return (selection.ids.empty() || std::ranges::any_of(selection.ids, holds)) &&
         graph.name(node).find(selection.name_part) != std::string_view::npos;
}

void add_surroundings(const Graph& graph, std::uint64_t distance, std::vector<bool>& chosen) {
  std::vector<std::vector<NodeIndex>> neighbours(graph.size());
  std::vector<NodeIndex> frontier;
  for (NodeIndex node = 0; node < graph.size(); ++node) {
    if (chosen[node]) frontier.push_back(node);
    for (const Dependency edge : graph.parents(node)) {
      neighbours[node].push_back(edge.parent());
      neighbours[edge.parent()].push_back(node);
    }
  }
  for (; distance > 0 && !frontier.empty(); --distance) {
    for (const NodeIndex node : std::exchange(frontier, {})) {
      for (const NodeIndex next : neighbours[node]) {
        if (!chosen[next]) frontier.push_back(next);
        chosen[next] = true;
      }
    }
  }
}

}  // namespace

GraphPart select_part(const Graph& graph, const Selection& selection) {
  std::vector<bool> chosen(graph.size());
  for (NodeIndex node = 0; node < graph.size(); ++node)
    chosen[node] = is_selected(graph, graph.nodes[node], selection);
  if (selection.around > 0) add_surroundings(graph, selection.around, chosen);

  GraphPart part;
  for (NodeIndex node = 0; node < graph.size(); ++node) {
    if (chosen[node]) part.nodes.push_back(node);
    for (const Dependency edge : graph.parents(node)) {
      if (chosen[node] != chosen[edge.parent()]) {
        ++part.cut_edges;
      } else if (chosen[node]) {
        part.edges.push_back({edge.parent(), node, edge.is_control()});
      }
    }
  }
  for (const DanglingDependency& edge : graph.dangling) {
    if (chosen[edge.node]) part.dangling.push_back(edge);
  }
  return part;
}

}  // namespace etforge
