#pragma once

#include <functional>
#include <map>
#include <memory>
#include <queue>
#include <string>
#include <utility>
#include <vector>

#include "etforge/feeder/chakra/encoded_trace.h"
#include "etforge/feeder/feeder.h"

namespace Chakra {
class ETFeederNode;
}

namespace etforge::chakra {

// The state behind v1's ETFeeder, whose header gives the contracts. It counts parents itself
// because v1 allows what Feeder refuses: adding nodes, and readying or finishing any node.
class NodeTable : public std::enable_shared_from_this<NodeTable> {
 public:
  using NodePointer = std::shared_ptr<Chakra::ETFeederNode>;

  explicit NodeTable(std::string path);

  bool is_empty() const { return removed_ == entries_.size() && ready_.empty(); }
  NodePointer take();
  void make_ready(NodeId id) { enqueue(index_of(id)); }
  void finish(NodeId id);
  NodePointer look_up(NodeId id);
  std::vector<NodePointer> children_of(NodeId id);
  void remove(NodeId id);
  void add(NodePointer node);

 private:
  struct Entry {
    NodePointer node;  // A file's node is null before it is first used and after it is removed.
    std::uint32_t unfinished_parents = 0;
    bool is_queued = false;
    bool was_queued = false;
    bool is_finished = false;
    bool is_removed = false;
  };
  using Queued = std::pair<NodeId, NodeIndex>;

  const Graph& graph() const { return *trace_.graph(); }
  NodeIndex find(NodeId id) const;
  NodeIndex index_of(NodeId id) const;
  NodePointer node_at(NodeIndex index);
  void adopt(Chakra::ETFeederNode& node);
  NodeIndex append(const NodePointer& node);
  void enqueue(NodeIndex index);
  // A repeated edge is visited as often as it was counted.
  template <typename Visit>
  void for_each_child(NodeIndex index, Visit visit) const;

  EncodedTrace trace_;
  Children children_;
  std::vector<Entry> entries_;  // The file's nodes by index, then the added ones.
  std::map<NodeId, NodeIndex> added_;
  std::multimap<NodeIndex, NodeIndex> added_children_;
  std::priority_queue<Queued, std::vector<Queued>, std::greater<>> ready_;
  std::size_t removed_ = 0;
};

}  // namespace etforge::chakra
