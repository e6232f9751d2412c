#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_set>
#include <vector>

#include "etforge/feeder/chakra/encoded_trace.h"
#include "etforge/feeder/feeder.h"

namespace etforge::chakra {

// The state behind v3's DependancyResolver: a Feeder from which any free node may be taken. Each
// node is drawn from the Feeder as soon as it is ready, and then waits in a set of ids. A call out
// of turn throws std::runtime_error.
class Progress {
 public:
  using Ids = std::unordered_set<NodeId>;

  explicit Progress(EdgeKinds obeyed);

  // A graph is either sketched with these two, which add the nodes that they name, and started ...
  void add_node(NodeId id);
  void add_edge(NodeId parent, NodeId child, bool is_control);
  void start();
  // ... or given whole: then it must have only obeyed edges, and no cycle.
  void start(std::shared_ptr<const Graph> graph);

  void take(NodeId id);
  void put_back(NodeId id);
  void finish(NodeId id);
  // There must be one.
  NodeId lowest_free();

  const Ids& free() const { return free_; }
  const Ids& ongoing() const { return ongoing_; }
  bool is_started() const { return feeder_.has_value(); }
  bool is_finished(NodeIndex node) const { return feeder_ && feeder_->is_finished(node); }
  // With every edge, obeyed or not. Adding to the sketch leads to a new object.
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
  std::vector<Ids::node_type> spare_;  // Cells of finished nodes, reused to spare allocations.
  std::vector<NodeId> by_id_;          // A heap of every free id, and some that no longer are.
};

}  // namespace etforge::chakra
