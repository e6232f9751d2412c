// Only `data_deps` are obeyed. hasNodesToIssue() says that some node is ready or has not been
// removed. lookupNode() throws std::out_of_range for an unknown or removed id. Integers convert as
// by static_cast. It differs from Chakra's in these ways:
// - The constructor throws `std::runtime_error` for a damaged or cut file, a duplicate id, and a
//   cycle or missing parent among the obeyed edges. A cut exactly between two nodes is sure to be
//   noticed only in a file that etforge wrote, whose header counts the nodes.
// - Integer attributes are read at any width. An absent one is 0, and a value of another type
//   throws.
// - `getChakraNode()->data_deps()` does not shrink as parents finish, and editing it changes
//   nothing.
// - A node is queued once, however often it is pushed back or its parents are freed.
// - `addNode` schedules a new node by its `data_deps`, which must name known nodes. `addChild` only
//   lists a child. `getChildren` throws once the node's feeder is gone.
// - There is no window. `readNode` returns null; `readGlobalMetadata`, `readNextWindow` and
//   `resolveDep` have nothing left to do.
// - `involved_dim_size()` and `involved_dim(i)`, which Chakra dropped in 2024, are there.
//   `WrapperNode`, its JSON input and `protoio.hh` are not.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "et_feeder_node.h"

namespace Chakra {

// Makes a std::priority_queue give the lowest id first.
struct CompareNodes {
  bool operator()(const std::shared_ptr<ETFeederNode>& lhs,
                  const std::shared_ptr<ETFeederNode>& rhs) const {
    return lhs->id() > rhs->id();
  }
};

// The interface of Chakra's first feeder, which obeys data dependencies only. C++17.
class ETFeeder {
 public:
  // Reads the whole file and closes it. Throws std::runtime_error if it could not run to its end.
  ETFeeder(std::string filename);
  ETFeeder(const ETFeeder&) = delete;
  ETFeeder& operator=(const ETFeeder&) = delete;

  // Whether any node is ready or has not been removed. None need be ready now.
  bool hasNodesToIssue() const;
  // Takes the ready node with the lowest id, or returns null.
  std::shared_ptr<ETFeederNode> getNextIssuableNode();

  // The next three throw std::out_of_range for an id that the feeder has never had.
  // Makes the node ready, whether or not it was taken.
  void pushBackIssuableNode(std::uint64_t node_id);
  // Marks the node as done, and makes children that waited only for it ready.
  void freeChildrenNodes(std::uint64_t node_id);
  // The same object each time. Also throws once the node has been removed.
  std::shared_ptr<ETFeederNode> lookupNode(std::uint64_t node_id);

  // Forgets the node, if there is one. A ready node is still given out.
  void removeNode(std::uint64_t node_id);
  // A node with a new id becomes ready once its data_deps are done; std::out_of_range if one is
  // unknown. A node with a known id takes the old one's place, edges and progress.
  void addNode(std::shared_ptr<ETFeederNode> node);

  // The constructor leaves nothing to read or resolve, so these act as at the end of a file.
  void readGlobalMetadata() {}
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): Chakra's signature
  std::shared_ptr<ETFeederNode> readNode() { return nullptr; }
  void readNextWindow() {}
  void resolveDep() {}

 private:
  std::shared_ptr<etforge::chakra::NodeTable> table_;
};

}  // namespace Chakra
