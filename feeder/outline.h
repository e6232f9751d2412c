#pragma once

#include <memory>
#include <span>
#include <vector>

#include "etforge/feeder/feeder.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

// A graph's communication in the order in which a feeder gives it out. That order decides which
// collectives and which messages of different ranks belong together.
struct Outline {
  explicit Outline(const Graph& graph);

  // Whether the graph's edges make the nodes for which keep(node) holds run one at a time.
  template <typename Keep>
  bool is_serial(const Graph& graph, Keep keep) const;

  std::shared_ptr<const Children> children;
  std::vector<NodeIndex> order;                     // Short of the graph's size if it has a cycle.
  std::vector<std::vector<NodeIndex>> collectives;  // By group.
  std::vector<NodeIndex> messages;
};

// One for each graph of the set, made in parallel.
std::vector<std::unique_ptr<const Outline>> outline_graphs(const TraceSet& set);

// Tells whether one node must end before another starts, by the graph's edges alone.
class Precedence {
 public:
  // `order` must list every node after its parents. Questions about nodes that are close in it
  // are cheap.
  Precedence(const Graph& graph, const Children& children, std::span<const NodeIndex> order);

  bool precedes(NodeIndex earlier, NodeIndex later);
  // The first i for which nodes[i] does not precede nodes[i + 1], if any.
  std::optional<std::size_t> first_gap(std::span<const NodeIndex> nodes);

 private:
  struct Place {
    NodeIndex position = 0;
    NodeIndex path = 0;  // Nodes of one path precede each other without a search.
    std::uint32_t last_search = 0;
  };

  const Graph& graph_;
  std::vector<Place> places_;
  std::uint32_t search_ = 0;
  std::vector<NodeIndex> stack_;
};

// The nodes for which keep(node) holds, in the outline's order.
template <typename Keep>
std::vector<NodeIndex> nodes_where(const Graph& graph, const Outline& outline, Keep keep) {
  std::vector<NodeIndex> nodes;
  for (const NodeIndex node : outline.order) {
    if (keep(graph.nodes[node])) nodes.push_back(node);
  }
  return nodes;
}

template <typename Keep>
bool Outline::is_serial(const Graph& graph, Keep keep) const {
  return !Precedence(graph, *children, order).first_gap(nodes_where(graph, *this, keep));
}

}  // namespace etforge
