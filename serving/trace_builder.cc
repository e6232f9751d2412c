#include "etforge/serving/trace_builder.h"

#include <fmt/format.h>

namespace etforge::serving {
namespace {

std::string encoded(const Annotations& notes) {
  std::string extras;
  notes.append_to(extras);
  return extras;
}

}  // namespace

NodeIndex TraceBuilder::add(Npu& npu, Node node, std::string_view name, std::string_view extras,
                            const Nodes& parents) {
  Graph& graph = npu.graph;
  node.id = graph.size();
  node.name = graph.strings.add(name);
  node.extras = graph.strings.intern(extras);
  node.forms = standard_forms(node);
  for (const NodeIndex parent : parents) graph.dependencies.emplace_back(parent);
  return graph.append(node);
}

// Both ends add the messages between them in the same order, so a count is a tag that they agree
// on.
void TraceBuilder::link_message(Npu& npu, const Peer& peer, Node& node) {
  node.link = npu.peers.index_of(peer);
  node.tag = npu.messages[{node.type, peer.value}]++;
}

TraceBuilder::Nodes TraceBuilder::add_pass(Rank npu, const Graph& pass, std::string_view prefix,
                                           const Nodes& parents) {
  Npu& to = npus_[npu];
  const NodeIndex first = to.graph.size();
  std::vector<bool> has_child(pass.size());
  for (NodeIndex index = 0; index < pass.size(); ++index) {
    Node node = pass.nodes[index];
    if (node.is_collective()) node.link = to.groups.index_of(pass.groups[node.link]);
    if (node.is_message()) link_message(to, pass.peers[node.link], node);
    Nodes own;
    for (const Dependency dependency : pass.parents(index)) {
      own.push_back(first + dependency.parent());
      has_child[dependency.parent()] = true;
    }
    add(to, node, fmt::format("{}{}", prefix, pass.name(node)), pass.extras(node),
        own.empty() ? parents : own);
  }
  Nodes ends;
  for (NodeIndex index = 0; index < pass.size(); ++index) {
    if (!has_child[index]) ends.push_back(first + index);
  }
  return ends;
}

NodeIndex TraceBuilder::add_delay(Rank npu, std::string_view name, Nanoseconds time,
                                  const Nodes& parents) {
  return add(npus_[npu], {.duration = time, .type = NodeType::kCompute, .on_host = true}, name,
             encoded({.stream = kDelayStream}), parents);
}

NodeIndex TraceBuilder::add_kernel(Rank npu, std::string_view name, Nanoseconds time,
                                   const Nodes& parents) {
  return add(npus_[npu], {.duration = time, .type = NodeType::kCompute}, name, "", parents);
}

NodeIndex TraceBuilder::add_message(const CacheMessage& message, const std::string& name,
                                    const Nodes& before_send, const Nodes& before_receive) {
  const auto add_end = [&](NodeType type, Rank self, Rank other, const Nodes& parents) {
    Node node{.bytes = message.bytes, .type = type};
    link_message(npus_[self], {.value = other}, node);
    return add(npus_[self], node, name + (type == NodeType::kSend ? ".send" : ".recv"),
               encoded({.stream = "cache", .axis = "cache"}), parents);
  };
  add_end(NodeType::kSend, message.from, message.to, before_send);
  return add_end(NodeType::kRecv, message.to, message.from, before_receive);
}

TraceSet TraceBuilder::finish() && {
  TraceSet set;
  std::optional<GraphIndex> idle;
  for (Rank rank = 0; rank < num_npus_; ++rank) {
    const auto npu = npus_.find(rank);
    if (npu == npus_.end() && idle) {
      set.graph_of.push_back(*idle);
      continue;
    }
    if (npu == npus_.end()) idle = set.graphs.size();
    set.graph_of.push_back(set.graphs.size());
    set.graphs.push_back(npu == npus_.end() ? Graph() : std::move(npu->second.graph));
  }
  return set;
}

}  // namespace etforge::serving
