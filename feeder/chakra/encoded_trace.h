#pragma once

#include <memory>
#include <string>
#include <vector>

#include "et_def.pb.h"
#include "etforge/trace/graph.h"

namespace etforge::chakra {

// A choice among the two kinds of edge.
struct EdgeKinds {
  bool data = false;
  bool control = false;

  bool include(bool is_control) const { return is_control ? control : data; }
};

// Returns the graph with only the edges of these kinds.
Graph with_edges(Graph graph, EdgeKinds kinds);

// A trace file in memory: its graph, and each node's encoded message, which is decoded on demand.
// Everything here throws std::runtime_error, which is what users of Chakra's feeders catch.
class EncodedTrace {
 public:
  // Throws unless every node could finish when only the `obeyed` edges count.
  EncodedTrace(std::string path, EdgeKinds obeyed);

  const std::string& path() const { return path_; }
  // Has only the obeyed edges, and no strings.
  const std::shared_ptr<const Graph>& graph() const { return graph_; }

  // Empty if the file has none.
  ChakraProtoMsg::GlobalMetadata decode_header() const;
  std::shared_ptr<ChakraProtoMsg::Node> decode(NodeIndex node) const;

 private:
  std::string path_;
  std::shared_ptr<const Graph> graph_;
  StringPool messages_;
  StringId header_{};
  std::vector<StringId> nodes_;  // By index in the graph.
};

}  // namespace etforge::chakra
