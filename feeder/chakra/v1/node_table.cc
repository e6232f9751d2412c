#include "etforge/feeder/chakra/v1/node_table.h"

#include <stdexcept>

#include "etforge/feeder/chakra/v1/et_feeder_node.h"

namespace etforge::chakra {

NodeTable::NodeTable(std::string path)
    : trace_(std::move(path), {.data = true}), children_(graph()), entries_(graph().size()) {
  for (NodeIndex index = 0; index < graph().size(); ++index) {
    entries_[index].unfinished_parents = static_cast<std::uint32_t>(graph().parents(index).size());
    if (entries_[index].unfinished_parents == 0) enqueue(index);
  }
}

template <typename Visit>
void NodeTable::for_each_child(NodeIndex index, Visit visit) const {
  if (index < graph().size()) {
    for (const NodeIndex child : children_.of(index)) visit(child);
  }
  for (auto [edge, end] = added_children_.equal_range(index); edge != end; ++edge) {
    visit(edge->second);
  }
}

NodeTable::NodePointer NodeTable::take() {
  if (ready_.empty()) return nullptr;
  const NodeIndex index = ready_.top().second;
  NodePointer node = node_at(index);
  ready_.pop();
  entries_[index].is_queued = false;
  return node;
}

void NodeTable::finish(NodeId id) {
  const NodeIndex index = index_of(id);
  if (std::exchange(entries_[index].is_finished, true)) return;
  for_each_child(index, [&](NodeIndex child) {
    Entry& entry = entries_[child];
    if (--entry.unfinished_parents == 0 && !entry.was_queued) enqueue(child);
  });
}

NodeTable::NodePointer NodeTable::look_up(NodeId id) {
  const NodeIndex index = index_of(id);
  if (entries_[index].is_removed) {
    throw std::out_of_range(trace_.path() + ": node " + std::to_string(id) + " has been removed");
  }
  return node_at(index);
}

std::vector<NodeTable::NodePointer> NodeTable::children_of(NodeId id) {
  std::vector<NodePointer> children;
  NodeIndex previous = kNoNode;
  for_each_child(index_of(id), [&](NodeIndex child) {
    if (std::exchange(previous, child) != child) children.push_back(node_at(child));
  });
  return children;
}

void NodeTable::remove(NodeId id) {
  const NodeIndex index = find(id);
  if (index == kNoNode || std::exchange(entries_[index].is_removed, true)) return;
  ++removed_;
  // Keep a node from addNode(): a parent may still list it, and it cannot be decoded again.
  if (index < graph().size()) entries_[index].node.reset();
}

void NodeTable::add(NodePointer node) {
  if (!node) throw std::invalid_argument("addNode needs a node, but got null");
  NodeIndex index = find(node->id());
  if (index == kNoNode) index = append(node);
  adopt(*node);
  entries_[index].node = std::move(node);
  if (std::exchange(entries_[index].is_removed, false)) --removed_;
}

NodeIndex NodeTable::append(const NodePointer& node) {
  // An unknown parent must throw before anything has changed.
  std::vector<NodeIndex> parents;
  for (const NodeId parent : node->getChakraNode()->data_deps())
    parents.push_back(index_of(parent));

  const auto index = static_cast<NodeIndex>(entries_.size());
  entries_.push_back({.node = node});
  added_.emplace(node->id(), index);
  for (const NodeIndex parent : parents) {
    added_children_.emplace(parent, index);
    if (!entries_[parent].is_finished) ++entries_[index].unfinished_parents;
  }
  if (entries_[index].unfinished_parents == 0) enqueue(index);
  return index;
}

NodeIndex NodeTable::find(NodeId id) const {
  const auto added = added_.find(id);
  return added == added_.end() ? graph().find(id) : added->second;
}

NodeIndex NodeTable::index_of(NodeId id) const {
  const NodeIndex index = find(id);
  if (index == kNoNode) {
    throw std::out_of_range(trace_.path() + " has no node " + std::to_string(id));
  }
  return index;
}

NodeTable::NodePointer NodeTable::node_at(NodeIndex index) {
  Entry& entry = entries_[index];
  if (entry.node) return entry.node;
  auto node = std::make_shared<Chakra::ETFeederNode>(trace_.decode(index));
  adopt(*node);
  if (!entry.is_removed) entry.node = node;
  return node;
}

void NodeTable::adopt(Chakra::ETFeederNode& node) {
  node.table_ = weak_from_this();
  node.has_table_ = true;
}

void NodeTable::enqueue(NodeIndex index) {
  Entry& entry = entries_[index];
  if (std::exchange(entry.is_queued, true)) return;
  entry.was_queued = true;
  ready_.emplace(index < graph().size() ? graph().nodes[index].id : entry.node->id(), index);
}

}  // namespace etforge::chakra
