#include "etforge/feeder/feeder.h"

#include <numeric>

#include "etforge/base/diagnostic.h"

namespace etforge {

Children::Children(const Graph& graph)
    : starts_(graph.size() + 2), children_(graph.dependencies.size()) {
  for (const Dependency edge : graph.dependencies) ++starts_[edge.parent() + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (NodeIndex node = 0; node < graph.size(); ++node) {
    for (const Dependency edge : graph.parents(node))
      children_[starts_[edge.parent() + 1]++] = node;
  }
}

Feeder::Feeder(const Graph& graph, std::shared_ptr<const Children> children)
    : children_(std::move(children)), state_(graph.size()), unfinished_(graph.size()) {
  for (NodeIndex node = 0; node < graph.size(); ++node) {
    state_[node] = static_cast<std::uint32_t>(graph.parents(node).size());
    if (state_[node] == 0) ready_.push_back(node);  // A sorted array is already a min-heap.
  }
}

void Feeder::refuse(NodeIndex node) {
  throw Error(code::kUsage, "the node at index " + std::to_string(node) + " has not been taken");
}

bool is_in_order(const Graph& graph) {
  for (NodeIndex node = 0; node < graph.size(); ++node) {
    for (const Dependency edge : graph.parents(node)) {
      if (edge.parent() >= node) return false;
    }
  }
  return true;
}

std::vector<NodeIndex> find_cycle(const Graph& graph) {
  if (is_in_order(graph)) return {};
  Feeder feeder(graph);
  while (feeder.has_ready()) feeder.finish(feeder.take());
  if (feeder.is_done()) return {};

  // Every unfinished node has an unfinished parent, so following parents must reach a cycle.
  NodeIndex node = 0;
  while (feeder.is_finished(node)) ++node;
  std::vector<NodeIndex> path;
  std::vector<bool> is_on_path(graph.size());
  while (!is_on_path[node]) {
    is_on_path[node] = true;
    path.push_back(node);
    const auto is_left = [&](Dependency edge) { return !feeder.is_finished(edge.parent()); };
    node = std::ranges::find_if(graph.parents(node), is_left)->parent();
  }
  path.erase(path.begin(), std::ranges::find(path, node));
  std::ranges::reverse(path);
  std::ranges::rotate(path, std::ranges::min_element(path));
  return path;
}

std::string describe_cycle(const Graph& graph, std::span<const NodeIndex> cycle) {
  constexpr std::size_t kMostShown = 12;
  std::string text;
  for (const NodeIndex node : cycle.first(std::min(cycle.size(), kMostShown))) {
    text += describe_node(graph, node) + " -> ";
  }
  if (cycle.size() > kMostShown)
    text += "(" + std::to_string(cycle.size() - kMostShown) + " more) -> ";
  return text + describe_node(graph, cycle[0]);
}

}  // namespace etforge
