#pragma once

#include <vector>

#include "etforge/analysis/graph_part.h"

namespace etforge {

// In points, with y rising upwards as in Graphviz.
struct Position {
  double x = 0;
  double y = 0;
};

// The centre of each of `part.nodes`, for boxes of up to `cell` with their margins. A node lies in
// a row after those of its parents, and the rows are folded into columns so that the drawing is
// about square. Crossings are not avoided, which makes it take little more than linear time.
std::vector<Position> layered_layout(const GraphPart& part, Position cell);

}  // namespace etforge
