#include "et_feeder.h"

#include <stdexcept>

#include "etforge/feeder/chakra/encoded_trace.h"
#include "etforge/feeder/chakra/progress.h"

namespace Chakra::FeederV3 {

using etforge::chakra::EdgeKinds;
using etforge::chakra::EncodedTrace;

ETFeeder::ETFeeder(const std::string& file_path)
    : trace_(std::make_unique<EncodedTrace>(file_path,
                                            EdgeKinds{RESOLVE_DATA_DEPS, RESOLVE_CTRL_DEPS})),
      resolver_(RESOLVE_DATA_DEPS, RESOLVE_CTRL_DEPS) {
  if (trace_->graph()->size() == 0) throw std::runtime_error(file_path + " has no nodes");
  global_metadata = trace_->decode_header();
  resolver_.progress_->start(trace_->graph());
}

ETFeeder::~ETFeeder() = default;

bool ETFeeder::hasNodesToIssue() const { return !resolver_.get_dependancy_free_nodes().empty(); }

std::shared_ptr<ETFeederNode> ETFeeder::getNextIssuableNode() {
  if (!hasNodesToIssue()) return nullptr;
  const NodeId id = resolver_.progress_->lowest_free();
  resolver_.take_node(id);
  return lookupNode(id);
}

void ETFeeder::pushBackIssuableNode(const NodeId& node_id) { resolver_.push_back_node(node_id); }
void ETFeeder::freeChildrenNodes(const NodeId& node_id) { resolver_.finish_node(node_id); }

std::shared_ptr<ETFeederNode> ETFeeder::lookupNode(const NodeId& node_id) {
  return std::make_shared<ETFeederNode>(*this, node_id);
}

void ETFeeder::addNode(std::shared_ptr<ETFeederNode> /*node*/) {
  throw std::runtime_error("the graph of " + trace_->path() + " is fixed, so no node can be added");
}

std::uint32_t ETFeeder::index_of(NodeId node_id) const {
  const etforge::NodeIndex index = trace_->graph()->find(node_id);
  if (index == etforge::kNoNode) {
    throw std::runtime_error(trace_->path() + " has no node " + std::to_string(node_id));
  }
  return index;
}

std::shared_ptr<const ChakraNode> ETFeeder::message_of(NodeId node_id) {
  if (const auto kept = decoded_.find(node_id); kept != decoded_.end()) return kept->second;

  // Sweeping only when most entries are stale keeps the cost for each node constant.
  constexpr std::size_t kSlack = 16;
  const auto& free = resolver_.get_dependancy_free_nodes();
  const auto& ongoing = resolver_.get_ongoing_nodes();
  if (decoded_.size() > 2 * (free.size() + ongoing.size()) + kSlack) {
    std::erase_if(decoded_, [&](const auto& entry) {
      return !free.contains(entry.first) && !ongoing.contains(entry.first);
    });
  }
  return decoded_.emplace(node_id, trace_->decode(index_of(node_id))).first->second;
}

}  // namespace Chakra::FeederV3
