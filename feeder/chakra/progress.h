#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_set>
#include <vector>

#include "etforge/feeder/chakra/encoded_trace.h"
#include "etforge/feeder/feeder.h"

namespace etforge::chakra {

// The state behind v3's DependancyResolver, which lets the caller take any free node. Each node is
// taken from a Feeder as soon as it is ready, and then waits in a set of ids. A call in the wrong
// state throws std::runtime_error.
class Progress {
 public:
  using Ids = std::unordered_set<NodeId>;

  explicit Progress(EdgeKinds obeyed);

  // To build a graph, call these two, which add any node that they name, and then start().
  void add_node(NodeId id);
  void add_edge(NodeId parent, NodeId child, bool is_control);
  void start();
  // Starts with a complete graph instead. It must have only obeyed edges, and no cycle.
  void start(std::shared_ptr<const Graph> graph);

  void take(NodeId id);
  void put_back(NodeId id);
  void finish(NodeId id);
  // At least one node must be free.
  NodeId lowest_free();

  const Ids& free() const { return free_; }
  const Ids& ongoing() const { return ongoing_; }
  bool is_started() const { return feeder_.has_value(); }
  bool is_finished(NodeIndex node) const { return feeder_ && feeder_->is_finished(node); }
  // Includes the edges that are not obeyed. Adding a node or an edge makes a new Graph object.
  const std::shared_ptr<const Graph>& graph();

 private:
  struct SketchedEdge {
    NodeId parent;
    bool is_control;
  };

  void begin(const Graph& obeyed);
  Ids::node_type leave(Ids& from, NodeId id, const char* state) const;
  void collect_ready();
  void note_free(NodeId id);

  EdgeKinds obeyed_;
  std::map<NodeId, std::vector<SketchedEdge>> sketch_;
  std::shared_ptr<const Graph> graph_;
  std::optional<Feeder> feeder_;
  Ids free_;
  Ids ongoing_;
  std::vector<Ids::node_type> spare_;  // Set nodes, reused to avoid allocations.
  std::vector<NodeId> by_id_;  // A min-heap of the free ids, which may also hold stale ones.
};

}  // namespace etforge::chakra
