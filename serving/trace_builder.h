#pragma once

#include <map>

#include "etforge/serving/deployment.h"

namespace etforge::serving {

// Builds the graphs of a server's NPUs from whole passes and single nodes.
class TraceBuilder {
 public:
  using Nodes = std::vector<NodeIndex>;

  explicit TraceBuilder(Rank num_npus) : num_npus_(num_npus) {}

  // Appends a graph that has been placed on its NPUs. Returns the nodes that end it.
  Nodes add_pass(Rank npu, const Graph& pass, std::string_view prefix, const Nodes& parents);
  NodeIndex add_delay(Rank npu, std::string_view name, Nanoseconds time, const Nodes& parents);
  NodeIndex add_kernel(Rank npu, std::string_view name, Nanoseconds time, const Nodes& parents);
  // Returns the receive.
  NodeIndex add_message(const CacheMessage& message, const std::string& name,
                        const Nodes& before_send, const Nodes& before_receive);
  TraceSet finish() &&;

 private:
  struct Npu {
    Graph graph;
    LinkTable<Group> groups{graph.groups};
    LinkTable<Peer> peers{graph.peers};
    std::map<std::pair<NodeType, std::int64_t>, std::int64_t> messages;  // By direction and peer.
  };

  static NodeIndex add(Npu& npu, Node node, std::string_view name, std::string_view extras,
                       const Nodes& parents);
  static void link_message(Npu& npu, const Peer& peer, Node& node);

  Rank num_npus_;
  std::map<Rank, Npu> npus_;
};

}  // namespace etforge::serving
