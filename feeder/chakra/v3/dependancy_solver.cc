#include "dependancy_solver.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "etforge/feeder/chakra/progress.h"

namespace Chakra::FeederV3 {

using etforge::NodeIndex;
using etforge::chakra::EdgeKinds;
using etforge::chakra::Progress;
using Ids = Progress::Ids;

// Chakra's signatures return references to sets. This builds those sets on demand.
struct _DependancyLayer::View {
  Progress& progress;
  EdgeKinds kinds;
  bool is_enabled;
  std::shared_ptr<const etforge::Graph> graph;  // What the members below were made from.
  std::optional<etforge::Children> children;
  std::unordered_map<NodeId, Ids> child_sets;
  std::unordered_map<NodeId, Ids> parent_sets;
  Ids free;

  void follow_graph() {
    if (graph == progress.graph()) return;
    graph = progress.graph();
    children.reset();
    child_sets.clear();
    parent_sets.clear();
  }

  NodeIndex unfinished(NodeId id) {
    follow_graph();
    const NodeIndex node = graph->find(id);
    if (node == etforge::kNoNode) {
      throw std::out_of_range("the graph has no node " + std::to_string(id));
    }
    if (progress.is_finished(node)) {
      throw std::out_of_range("node " + std::to_string(id) + " has finished");
    }
    return node;
  }

  bool holds_back(etforge::Dependency edge) const {
    return kinds.include(edge.is_control()) && !progress.is_finished(edge.parent());
  }

  Progress& movable() const {
    if (is_enabled) return progress;
    throw std::runtime_error(
        "the data and control layers follow their resolver: resolve, take, push back and finish "
        "through the resolver or its enabled layer");
  }
};

namespace {

// Updates a set in place instead of rebuilding it, because a caller may be iterating over it.
void set_membership(Ids& ids, NodeId id, bool is_member) {
  if (is_member) {
    ids.insert(id);
  } else {
    ids.erase(id);
  }
}

}  // namespace

_DependancyLayer::_DependancyLayer(Progress& progress, bool data, bool control, bool is_enabled)
    : view_(std::make_unique<View>(View{progress, {data, control}, is_enabled})) {}

_DependancyLayer::~_DependancyLayer() = default;

const Ids& _DependancyLayer::get_children(NodeId node) const {
  View& view = *view_;
  const NodeIndex index = view.unfinished(node);
  if (!view.children) view.children.emplace(with_edges(*view.graph, view.kinds));
  Ids& children = view.child_sets[node];
  if (children.empty()) {
    for (const NodeIndex child : view.children->of(index)) {
      children.insert(view.graph->nodes[child].id);
    }
  }
  return children;
}

const Ids& _DependancyLayer::get_parents(NodeId node) const {
  View& view = *view_;
  const NodeIndex index = view.unfinished(node);
  Ids& parents = view.parent_sets[node];
  for (const etforge::Dependency edge : view.graph->parents(index)) {
    if (!view.kinds.include(edge.is_control())) continue;
    set_membership(parents, view.graph->nodes[edge.parent()].id, view.holds_back(edge));
  }
  return parents;
}

const Ids& _DependancyLayer::get_dependancy_free_nodes() const {
  View& view = *view_;
  if (view.is_enabled || !view.progress.is_started()) return view.progress.free();
  view.follow_graph();
  const auto holds_back = [&](etforge::Dependency edge) { return view.holds_back(edge); };
  for (NodeIndex node = 0; node < view.graph->size(); ++node) {
    const NodeId id = view.graph->nodes[node].id;
    const bool is_taken = view.progress.is_finished(node) || view.progress.ongoing().contains(id);
    set_membership(view.free, id,
                   !is_taken && std::ranges::none_of(view.graph->parents(node), holds_back));
  }
  return view.free;
}

const Ids& _DependancyLayer::get_ongoing_nodes() const { return view_->progress.ongoing(); }

void _DependancyLayer::add_node(const NodeId& node, const Ids& parents) {
  view_->progress.add_node(node);
  for (const NodeId parent : parents) view_->progress.add_edge(parent, node, !view_->kinds.data);
}

void _DependancyLayer::add_node_children(const NodeId& node, const Ids& children) {
  view_->progress.add_node(node);
  for (const NodeId child : children) view_->progress.add_edge(node, child, !view_->kinds.data);
}

void _DependancyLayer::resolve_dependancy_free_nodes() { view_->movable().start(); }
void _DependancyLayer::take_node(const NodeId& node) { view_->movable().take(node); }
void _DependancyLayer::push_back_node(const NodeId& node) { view_->movable().put_back(node); }
void _DependancyLayer::finish_node(const NodeId& node) { view_->movable().finish(node); }

DependancyResolver::DependancyResolver(bool enable_data_deps, bool enable_ctrl_deps)
    : progress_(std::make_unique<Progress>(EdgeKinds{enable_data_deps, enable_ctrl_deps})),
      data_(*progress_, /*data=*/true, /*control=*/false, /*is_enabled=*/false),
      control_(*progress_, /*data=*/false, /*control=*/true, /*is_enabled=*/false),
      enabled_(*progress_, enable_data_deps, enable_ctrl_deps, /*is_enabled=*/true) {}

DependancyResolver::~DependancyResolver() = default;

void DependancyResolver::add_node(const ChakraNode& node) {
  data_.add_node(node.id(), {node.data_deps().begin(), node.data_deps().end()});
  control_.add_node(node.id(), {node.ctrl_deps().begin(), node.ctrl_deps().end()});
}

void DependancyResolver::resolve_dependancy_free_nodes() { progress_->start(); }
void DependancyResolver::take_node(const NodeId& node) { progress_->take(node); }
void DependancyResolver::push_back_node(const NodeId& node) { progress_->put_back(node); }
void DependancyResolver::finish_node(const NodeId& node) { progress_->finish(node); }
const Ids& DependancyResolver::get_dependancy_free_nodes() const { return progress_->free(); }
const Ids& DependancyResolver::get_ongoing_nodes() const { return progress_->ongoing(); }

}  // namespace Chakra::FeederV3
