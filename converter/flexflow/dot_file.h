#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "etforge/converter/common/foreign.h"

// As much of Graphviz's language as task graphs use: one digraph of nodes with labels, and edges.
namespace etforge::dot_file {

// The views point into the text. They are without their quotes, and escapes stay as written.
struct NodeStatement {
  std::string_view name;
  std::optional<std::string_view> label;
};

struct Edge {
  std::string_view from;
  std::string_view to;
};

struct Digraph {
  std::vector<NodeStatement> nodes;
  std::vector<Edge> edges;
};

// Whether a file that begins with `start` holds a digraph.
bool is_recognised(std::string_view start);

// Subgraphs are flattened, and other attributes passed over. Throws Error.
Digraph parse(const ForeignText& file);

}  // namespace etforge::dot_file
