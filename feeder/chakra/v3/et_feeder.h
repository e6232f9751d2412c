// `data_deps` and `ctrl_deps` are obeyed. hasNodesToIssue() says that some node is ready now.
// Pushing back or freeing a node that is not taken throws, and so does addNode(); removeNode() is
// ignored. An absent attribute throws, except `is_cpu_op`, `tensor_loc` and `comm_priority`, which
// are 0. Like Chakra's, it refuses a file without nodes, and a control dependency on a missing
// node, which Chakra's converter leaves in its traces. It differs from Chakra's in these ways:
// - The constructor throws `std::runtime_error` for a damaged or cut file, a duplicate id, and a
//   cycle or missing parent among the obeyed edges. A cut exactly between two nodes is sure to be
//   noticed only in a file that etforge wrote, whose header counts the nodes.
// - `getNextIssuableNode()` gives the lowest id, or null if no node is ready. The resolver's sets
//   are still `std::unordered_set`, and their order may differ from Chakra's.
// - The data, control and enabled layers are views of one graph with one progress. Taking,
//   finishing, pushing back or resolving through the data or control layer throws, and a layer
//   cannot be constructed by itself.
// - A set from `get_parents`, or the free nodes of the data or control layer, is brought up to date
//   only by another call.
// - Nodes and edges can be added only to a resolver of your own, before
//   `resolve_dependancy_free_nodes()`. Later additions throw.
// - `common.h` has no switches for conversions or sizes of caches.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "common.h"
#include "dependancy_solver.h"
#include "et_feeder_node.h"

namespace etforge::chakra {
class EncodedTrace;
}

namespace Chakra {
namespace FeederV3 {

// The interface of Chakra's third feeder, which obeys data and control dependencies. C++17.
class ETFeeder {
 public:
  // Reads the whole file and closes it. Throws std::runtime_error if it has no nodes or could not
  // run to its end, which includes a dependency of either kind on a missing node.
  ETFeeder(const std::string& file_path);
  ~ETFeeder();

  // Whether a node is ready now.
  bool hasNodesToIssue() const;
  // Takes the ready node with the lowest id, or returns null.
  std::shared_ptr<ETFeederNode> getNextIssuableNode();
  // These two throw std::runtime_error unless the node is taken.
  void pushBackIssuableNode(const NodeId& node_id);
  void freeChildrenNodes(const NodeId& node_id);

  // Finds finished nodes too. For an unknown id, the handle throws when it is first used.
  std::shared_ptr<ETFeederNode> lookupNode(const NodeId& node_id);
  DependancyResolver& getDependancyResolver() { return resolver_; }

  // The graph is fixed: adding throws std::runtime_error, and removing is ignored.
  void addNode(std::shared_ptr<ETFeederNode> node);
  void removeNode(const NodeId& /*node_id*/) {}

  // Empty if the file has no header.
  ChakraGlobalMetadata global_metadata;

 private:
  friend class ETFeederNode;

  std::uint32_t index_of(NodeId node_id) const;
  std::shared_ptr<const ChakraNode> message_of(NodeId node_id);

  std::unique_ptr<const etforge::chakra::EncodedTrace> trace_;
  DependancyResolver resolver_;
  // Simulators look a free node up again at every event, so its message is kept while it is free
  // or ongoing.
  std::unordered_map<NodeId, std::shared_ptr<const ChakraNode>> decoded_;
};

}  // namespace FeederV3

using ETFeeder = FeederV3::ETFeeder;

}  // namespace Chakra
