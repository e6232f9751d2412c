#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "etforge/feeder/feeder.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

// ASTRA-sim gives each rank two execution resources, which each run one node at a time: one for
// compute nodes, and one for all other device nodes except receives.
enum class ResourceKind : std::uint8_t { kCompute, kCommunication };

inline bool takes_communication_resource(const Node& node) {
  return !node.on_host && node.type != NodeType::kCompute && node.type != NodeType::kRecv;
}

// A graph's communication in the order in which a feeder gives it out. That order decides which
// collectives and which messages of different ranks belong together.
class IssueOrder {
 public:
  // The graph must outlive this.
  explicit IssueOrder(const Graph& graph);

  // The first graph with this dependency structure, which stands for all that share it.
  const Graph& structure() const { return graph_; }
  // Whether the graph's edges already make the nodes that use `resource` run one at a time.
  bool is_serial(ResourceKind resource) const;
  // The nodes for which keep(node) holds, in order.
  template <typename Keep>
  std::vector<NodeIndex> nodes_where(Keep keep) const {
    std::vector<NodeIndex> nodes;
    for (const NodeIndex node : order) {
      if (keep(graph_.nodes[node])) nodes.push_back(node);
    }
    return nodes;
  }

  std::shared_ptr<const Children> children;
  std::vector<NodeIndex> order;                     // Lacks some nodes if the graph has a cycle.
  std::vector<std::vector<NodeIndex>> collectives;  // By group.
  std::vector<NodeIndex> messages;
  std::vector<std::uint32_t> ordinals;  // By node: its place in one of those two lists.

 private:
  friend class Precedence;
  struct Place {
    NodeIndex position = 0;
    NodeIndex path = 0;  // Nodes on the same path are ordered, so comparing them needs no search.
  };

  const Graph& graph_;
  std::vector<Place> places_;
  mutable std::array<std::once_flag, 2> is_known_;
  mutable std::array<bool, 2> is_serial_{};
};

// The issue order of each graph of a set. Graphs that differ only in names, times and the work of
// compute nodes have the same dependency structure, and share an issue order.
class IssueOrders {
 public:
  explicit IssueOrders(const TraceSet& set);

  const IssueOrder& operator[](GraphIndex graph) const { return *distinct_[structure_of_[graph]]; }
  // For each graph, the index of its dependency structure.
  const std::vector<std::uint32_t>& structures() const { return structure_of_; }
  bool are_shared() const { return distinct_.size() < structure_of_.size(); }

 private:
  std::vector<std::uint32_t> structure_of_;
  std::vector<std::shared_ptr<const IssueOrder>> distinct_;
};

// Tells whether one node must end before another starts, by the graph's edges alone. Queries about
// nodes that are close in the issue order are cheap.
class Precedence {
 public:
  // The graph must have no cycle.
  explicit Precedence(const IssueOrder& issue_order) : issue_order_(issue_order) {}

  bool precedes(NodeIndex earlier, NodeIndex later) {
    const IssueOrder::Place goal = issue_order_.places_[earlier];
    const IssueOrder::Place start = issue_order_.places_[later];
    return start.position > goal.position && (start.path == goal.path || search(goal, later));
  }
  // The first i for which nodes[i] does not precede nodes[i + 1], if any.
  std::optional<std::size_t> first_gap(std::span<const NodeIndex> nodes);

 private:
  bool search(IssueOrder::Place goal, NodeIndex from);

  const IssueOrder& issue_order_;
  std::vector<std::uint32_t> last_search_;  // By node.
  std::uint32_t search_ = 0;
  std::vector<NodeIndex> stack_;
};

}  // namespace etforge
