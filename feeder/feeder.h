#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "etforge/trace/graph.h"

namespace etforge {

// A graph's edges, from parent to child. Feeders of one graph can share it.
class Children {
 public:
  explicit Children(const Graph& graph);
  // Returns the children in ascending order. A child appears once for each of its edges.
  std::span<const NodeIndex> of(NodeIndex node) const {
    return {children_.data() + starts_[node], children_.data() + starts_[node + 1]};
  }

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<NodeIndex> children_;
};

// Hands out the nodes of a graph whose parents have all finished, lowest id first. A node goes
// from waiting to ready to taken to finished; any number may be taken at once.
class Feeder {
 public:
  explicit Feeder(const Graph& graph) : Feeder(graph, std::make_shared<Children>(graph)) {}
  Feeder(const Graph& graph, std::shared_ptr<const Children> children);

  bool has_ready() const { return !ready_.empty(); }
  bool is_done() const { return unfinished_ == 0; }
  bool is_taken(NodeIndex node) const { return state_[node] == kTaken; }
  bool is_finished(NodeIndex node) const { return state_[node] == kFinished; }

  // The ready node with the lowest id, or kNoNode.
  NodeIndex take() {
    if (ready_.empty()) return kNoNode;
    std::ranges::pop_heap(ready_, std::greater());
    const NodeIndex node = ready_.back();
    ready_.pop_back();
    state_[node] = kTaken;
    return node;
  }

  // These two throw Error unless the node is taken.
  void put_back(NodeIndex node) {
    if (node >= state_.size() || !is_taken(node)) refuse(node);
    make_ready(node);
  }

  void finish(NodeIndex node) {
    if (node >= state_.size() || !is_taken(node)) refuse(node);
    state_[node] = kFinished;
    --unfinished_;
    for (const NodeIndex child : children_->of(node)) {
      if (--state_[child] == 0) make_ready(child);
    }
  }

 private:
  static constexpr std::uint32_t kFinished = ~std::uint32_t{0};
  static constexpr std::uint32_t kTaken = kFinished - 1;

  void make_ready(NodeIndex node) {
    state_[node] = 0;
    ready_.push_back(node);
    std::ranges::push_heap(ready_, std::greater());
  }
  [[noreturn]] static void refuse(NodeIndex node);

  std::shared_ptr<const Children> children_;
  std::vector<std::uint32_t> state_;  // The count of unfinished parents, or kTaken or kFinished.
  std::vector<NodeIndex> ready_;      // A heap.
  NodeIndex unfinished_;
};

// Whether every node's parents come before it, which rules out cycles.
bool is_in_order(const Graph& graph);

// One cycle, each node a parent of the next and the last of the first; empty if there is none.
std::vector<NodeIndex> find_cycle(const Graph& graph);

// `node 2 "a" -> node 3 "b" -> node 2 "a"`, cut short when long.
std::string describe_cycle(const Graph& graph, std::span<const NodeIndex> cycle);

}  // namespace etforge
