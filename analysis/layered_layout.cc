#include "etforge/analysis/layered_layout.h"

#include <algorithm>
#include <cmath>

namespace etforge {
namespace {

using Row = std::vector<std::size_t>;  // Indices into `part.nodes`.

// Each node is in the layer after its last parent's. Nodes on or behind a cycle come last.
std::vector<Row> layers_of(const GraphPart& part) {
  const auto place_of = [&](NodeIndex node) {
    return static_cast<std::size_t>(std::ranges::lower_bound(part.nodes, node) -
                                    part.nodes.begin());
  };
  std::vector<Row> children(part.nodes.size());
  std::vector<std::size_t> waits_for(part.nodes.size());
  for (const GraphPart::Edge& edge : part.edges) {
    children[place_of(edge.from)].push_back(place_of(edge.to));
    ++waits_for[place_of(edge.to)];
  }
  const auto nodes_that = [&](bool wait) {
    Row row;
    for (std::size_t node = 0; node < waits_for.size(); ++node) {
      if ((waits_for[node] > 0) == wait) row.push_back(node);
    }
    return row;
  };
  std::vector<Row> layers = {nodes_that(false)};
  while (!layers.back().empty()) {
    // Children come in their parents' order, which keeps them near those.
    Row next;
    for (const std::size_t parent : layers.back()) {
      for (const std::size_t child : children[parent]) {
        if (--waits_for[child] == 0) next.push_back(child);
      }
    }
    layers.push_back(std::move(next));
  }
  layers.back() = nodes_that(true);
  return layers;
}

}  // namespace

std::vector<Position> layered_layout(const GraphPart& part, Position cell) {
  const double side = std::sqrt(static_cast<double>(part.nodes.size()) * cell.x * cell.y);
  const auto widest = static_cast<std::size_t>(std::ceil(side / cell.x));
  const auto tallest = static_cast<std::size_t>(std::ceil(side / cell.y));
  std::vector<Position> positions(part.nodes.size());
  std::size_t left = 0;  // These three count cells.
  std::size_t right = 0;
  std::size_t row = 0;
  for (const Row& layer : layers_of(part)) {
    for (std::size_t first = 0; first < layer.size(); first += widest, ++row) {
      if (row == tallest) {
        left = right;
        row = 0;
      }
      const std::size_t count = std::min(widest, layer.size() - first);
      for (std::size_t i = 0; i < count; ++i) {
        positions[layer[first + i]] = {static_cast<double>(left + i) * cell.x,
                                       static_cast<double>(tallest - row) * cell.y};
      }
      right = std::max(right, left + count);
    }
  }
  return positions;
}

}  // namespace etforge
