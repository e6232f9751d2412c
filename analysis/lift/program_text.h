#pragma once

#include <string>

#include "etforge/analysis/lift/folded_program.h"

namespace etforge::lift {

struct ProgramStyle {
  std::string layers;  // What the loops over the layers count to. If empty, they keep their counts.
  bool shares_optimizer = false;  // Whether each replica updates only its part of the weights.
  int depth = 0;
  double notable_spread = 0;  // A time that differs by more between rounds is given for each.
};

std::string program_text(const FoldedProgram& program, const ProgramStyle& style);

}  // namespace etforge::lift
