#include "et_feeder.h"

#include "etforge/feeder/chakra/v1/node_table.h"

namespace Chakra {

ETFeeder::ETFeeder(std::string filename)
    : table_(std::make_shared<etforge::chakra::NodeTable>(std::move(filename))) {}

bool ETFeeder::hasNodesToIssue() const { return !table_->is_empty(); }
std::shared_ptr<ETFeederNode> ETFeeder::getNextIssuableNode() { return table_->take(); }
void ETFeeder::pushBackIssuableNode(std::uint64_t node_id) { table_->make_ready(node_id); }
void ETFeeder::freeChildrenNodes(std::uint64_t node_id) { table_->finish(node_id); }
std::shared_ptr<ETFeederNode> ETFeeder::lookupNode(std::uint64_t node_id) {
  return table_->look_up(node_id);
}
void ETFeeder::removeNode(std::uint64_t node_id) { table_->remove(node_id); }
void ETFeeder::addNode(std::shared_ptr<ETFeederNode> node) { table_->add(std::move(node)); }

}  // namespace Chakra
