#pragma once

#include <memory>
#include <unordered_set>

#include "common.h"

namespace etforge::chakra {
class Progress;
}

namespace Chakra::FeederV3 {

// A resolver's graph as seen through its data edges, its control edges, or those that it obeys.
// The three layers share the resolver's nodes and progress, so they cannot disagree.
class _DependancyLayer {  // NOLINT(bugprone-reserved-identifier): Chakra's name
 public:
  ~_DependancyLayer();

  // These two throw std::out_of_range for an unknown or finished node. Parents that have finished
  // are left out, as of the call. The sets last until the graph is added to.
  const std::unordered_set<NodeId>& get_children(NodeId node) const;
  const std::unordered_set<NodeId>& get_parents(NodeId node) const;

  // Nodes not yet taken that no edge of this layer holds back. The data and control layers work
  // this out at the call, from the whole graph.
  const std::unordered_set<NodeId>& get_dependancy_free_nodes() const;
  const std::unordered_set<NodeId>& get_ongoing_nodes() const;

  // Add edges of this layer's kind, and any node that they name; only until the graph is resolved.
  // Through the enabled layer they are data edges, unless only control edges are obeyed.
  void add_node(const NodeId& node, const std::unordered_set<NodeId>& parents);
  void add_node_children(const NodeId& node, const std::unordered_set<NodeId>& children);

  // On the enabled layer, these act like the resolver's methods. On the data and control layers
  // they throw std::runtime_error.
  void resolve_dependancy_free_nodes();
  void take_node(const NodeId& node);
  void push_back_node(const NodeId& node);
  void finish_node(const NodeId& node);

 private:
  friend class DependancyResolver;
  struct View;

  _DependancyLayer(etforge::chakra::Progress& progress, bool data, bool control, bool is_enabled);

  std::unique_ptr<View> view_;
};

// Tracks each node from waiting to free to ongoing to finished. A call in the wrong state throws
// std::runtime_error. C++17.
class DependancyResolver {
 public:
  // An empty graph. At least one kind of edge must be obeyed.
  DependancyResolver(bool enable_data_deps, bool enable_ctrl_deps);
  ~DependancyResolver();

  // Call this before the graph is resolved. A parent that is never added still counts as a node.
  void add_node(const ChakraNode& node);
  // Fixes the graph and frees its roots. Throws if it is empty, has a cycle or is already resolved,
  // as an ETFeeder's is.
  void resolve_dependancy_free_nodes();

  void take_node(const NodeId& node);
  // These two need an ongoing node.
  void push_back_node(const NodeId& node);
  void finish_node(const NodeId& node);

  // Both sets change as nodes change state, so iterate over a copy if the loop takes nodes.
  const std::unordered_set<NodeId>& get_dependancy_free_nodes() const;
  const std::unordered_set<NodeId>& get_ongoing_nodes() const;

  const _DependancyLayer& get_data_dependancy() const { return data_; }
  const _DependancyLayer& get_ctrl_dependancy() const { return control_; }
  const _DependancyLayer& get_enabled_dependancy() const { return enabled_; }
  _DependancyLayer& get_data_dependancy_mut() { return data_; }
  _DependancyLayer& get_ctrl_dependancy_mut() { return control_; }
  _DependancyLayer& get_enabled_dependancy_mut() { return enabled_; }

 private:
  friend class ETFeeder;

  std::unique_ptr<etforge::chakra::Progress> progress_;
  _DependancyLayer data_;
  _DependancyLayer control_;
  _DependancyLayer enabled_;
};

}  // namespace Chakra::FeederV3
