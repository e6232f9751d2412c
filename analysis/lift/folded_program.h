// A rank's statements, folded into loops.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "etforge/analysis/lift/repeats.h"
#include "etforge/analysis/lift/statements.h"

namespace etforge::lift {

// Loops are found among the kernels alone. What lies between two kernels may differ from round to
// round, and then stands under a condition.
struct FoldedProgram {
  FoldedProgram(std::vector<Step> rank_steps, std::uint64_t training_steps);
  FoldedProgram(FoldedProgram&&) =
      default;  // `layer_loops` points into `parts`, so it has no copies.

  std::vector<Step> steps;
  std::vector<Repeat> parts;  // Of all steps but the first.
  // The number of layers, or 0 if the loops do not agree on one.
  std::size_t layers = 0;
  // Each loop over the layers, with the number of layers that stand outside it.
  std::map<const Repeat*, std::size_t> layer_loops;
  double weights_in_layers = 0;  // As a share of all.
  // If the loops hold no such calls, those outside them carry the layers' part too.
  bool layers_reduce = false;
  bool layers_gather = false;
};

}  // namespace etforge::lift
