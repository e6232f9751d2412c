#include "etforge/feeder/outline.h"

#include <numeric>

#include "etforge/base/parallel.h"

namespace etforge {

Outline::Outline(const Graph& graph)
    : children(std::make_shared<Children>(graph)), collectives(graph.groups.size()) {
  if (is_in_order(graph)) {
    order.resize(graph.size());
    std::iota(order.begin(), order.end(), 0);
  } else {
    order.reserve(graph.size());
    for (Feeder feeder(graph, children); feeder.has_ready(); feeder.finish(order.back())) {
      order.push_back(feeder.take());
    }
  }
  for (const NodeIndex index : order) {
    const Node& node = graph.nodes[index];
    if (node.is_collective()) collectives[node.link].push_back(index);
    if (node.is_message()) messages.push_back(index);
  }
}

std::vector<std::unique_ptr<const Outline>> outline_graphs(const TraceSet& set) {
  std::vector<std::unique_ptr<const Outline>> outlines(set.graphs.size());
  parallel_for(outlines.size(),
               [&](std::size_t i) { outlines[i] = std::make_unique<Outline>(set.graphs[i]); });
  return outlines;
}

Precedence::Precedence(const Graph& graph, const Children& children,
                       std::span<const NodeIndex> order)
    : graph_(graph), places_(graph.size()) {
  for (NodeIndex position = 0; position < order.size(); ++position) {
    const NodeIndex node = order[position];
    places_[node] = {.position = position, .path = node};
    // A parent's path goes on in its last child, which in a program is the main line.
    for (const Dependency edge : graph.parents(node)) {
      if (children.of(edge.parent()).back() == node)
        places_[node].path = places_[edge.parent()].path;
    }
  }
}

bool Precedence::precedes(NodeIndex earlier, NodeIndex later) {
  const Place goal = places_[earlier];
  if (places_[later].position <= goal.position) return false;
  if (places_[later].path == goal.path) return true;
  ++search_;
  stack_.assign(1, later);
  while (!stack_.empty()) {
    const NodeIndex node = stack_.back();
    stack_.pop_back();
    for (const Dependency edge : graph_.parents(node)) {
      Place& place = places_[edge.parent()];
      if (place.position < goal.position || place.last_search == search_) continue;
      if (place.path == goal.path) return true;
      place.last_search = search_;
      stack_.push_back(edge.parent());
    }
  }
  return false;
}

std::optional<std::size_t> Precedence::first_gap(std::span<const NodeIndex> nodes) {
  for (std::size_t i = 0; i + 1 < nodes.size(); ++i) {
    if (!precedes(nodes[i], nodes[i + 1])) return i;
  }
  return std::nullopt;
}

}  // namespace etforge
