#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "etforge/trace/graph.h"

namespace etforge {

// A node is chosen if it passes both tests, or lies near one that does.
struct Selection {
  std::vector<std::pair<NodeId, NodeId>> ids;  // First and last of each run; empty for any.
  std::string name_part;
  std::uint64_t around = 0;  // How many edges away, in either direction, is near.
};

// The nodes that a drawing shows, and the edges between them.
struct GraphPart {
  struct Edge {
    NodeIndex from = 0;
    NodeIndex to = 0;
    bool is_control = false;
  };

  std::vector<NodeIndex> nodes;  // Rising.
  std::vector<Edge> edges;
  std::vector<DanglingDependency> dangling;
  std::uint64_t cut_edges = 0;  // With one end outside the part.
};

GraphPart select_part(const Graph& graph, const Selection& selection);

}  // namespace etforge
