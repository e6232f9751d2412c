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

// The same nodes, with only these edges.
Graph with_edges(Graph graph, EdgeKinds kinds);

// A file in memory: its graph, and each node still encoded until somebody asks for it. Everything
// here throws std::runtime_error, which is what users of Chakra's feeders catch.
class EncodedTrace {
 public:
  // Throws unless the file could run to its end by the edges that are `obeyed`.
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
