#include "etforge/feeder/chakra/progress.h"

#include <algorithm>
#include <functional>
#include <stdexcept>

namespace etforge::chakra {

Progress::Progress(EdgeKinds obeyed) : obeyed_(obeyed) {
  if (!obeyed.data && !obeyed.control) {
    throw std::runtime_error("a DependancyResolver must obey data edges, control edges or both");
  }
}

void Progress::add_node(NodeId id) {
  if (is_started()) throw std::runtime_error("a graph cannot be added to once it is resolved");
  sketch_.try_emplace(id);
  graph_.reset();
}

void Progress::add_edge(NodeId parent, NodeId child, bool is_control) {
  add_node(parent);
  sketch_[child].push_back({parent, is_control});
}

const std::shared_ptr<const Graph>& Progress::graph() {
  if (graph_) return graph_;
  Graph graph;
  for (const auto& [id, edges] : sketch_) graph.nodes.push_back({.id = id});
  for (const auto& [id, edges] : sketch_) {
    for (const SketchedEdge& edge : edges) {
      graph.dependencies.emplace_back(graph.find(edge.parent), edge.is_control);
    }
    graph.dependency_starts.push_back(static_cast<std::uint32_t>(graph.dependencies.size()));
  }
  graph_ = std::make_shared<const Graph>(std::move(graph));
  return graph_;
}

void Progress::start() {
  if (is_started()) throw std::runtime_error("the graph is already resolved");
  if (sketch_.empty()) throw std::runtime_error("the graph has no nodes");
  const Graph obeyed = with_edges(*graph(), obeyed_);
  if (const std::vector<NodeIndex> cycle = find_cycle(obeyed); !cycle.empty()) {
    throw std::runtime_error("the graph has a cycle: " + describe_cycle(obeyed, cycle));
  }
  sketch_.clear();
  begin(obeyed);
}

void Progress::start(std::shared_ptr<const Graph> graph) {
  graph_ = std::move(graph);
  begin(*graph_);
}

void Progress::begin(const Graph& obeyed) {
  feeder_.emplace(obeyed);
  collect_ready();
}

void Progress::take(NodeId id) { ongoing_.insert(leave(free_, id, "free")); }

void Progress::put_back(NodeId id) {
  free_.insert(leave(ongoing_, id, "taken"));
  note_free(id);
}

void Progress::finish(NodeId id) {
  spare_.push_back(leave(ongoing_, id, "taken"));
  feeder_->finish(graph_->find(id));
  collect_ready();
}

NodeId Progress::lowest_free() {
  while (!free_.contains(by_id_.front())) {
    std::ranges::pop_heap(by_id_, std::greater());
    by_id_.pop_back();
  }
  return by_id_.front();
}

Progress::Ids::node_type Progress::leave(Ids& from, NodeId id, const char* state) const {
  if (!is_started()) throw std::runtime_error("call resolve_dependancy_free_nodes() first");
  Ids::node_type cell = from.extract(id);
  if (!cell) throw std::runtime_error("node " + std::to_string(id) + " is not " + state);
  return cell;
}

void Progress::collect_ready() {
  while (feeder_->has_ready()) {
    const NodeId id = graph_->nodes[feeder_->take()].id;
    if (spare_.empty()) {
      free_.insert(id);
    } else {
      spare_.back().value() = id;
      free_.insert(std::move(spare_.back()));
      spare_.pop_back();
    }
    note_free(id);
  }
}

void Progress::note_free(NodeId id) {
  // A caller that picks nodes itself never pops the heap, so it is rebuilt once mostly stale.
  if (by_id_.size() > 2 * free_.size()) {
    by_id_.assign(free_.begin(), free_.end());
    std::ranges::make_heap(by_id_, std::greater());
  } else {
    by_id_.push_back(id);
    std::ranges::push_heap(by_id_, std::greater());
  }
}

}  // namespace etforge::chakra
