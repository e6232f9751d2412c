// Turns collectives into sends, receives and reductions. docs/algorithms.md has the rules.
#pragma once

#include <functional>

#include "etforge/input/algorithms/library.h"
#include "etforge/input/algorithms/uses.h"
#include "etforge/trace/folding.h"

namespace etforge {

// Of the set before any lowering. Throws Error, also if its ranks do not fit together.
TraceSet expand_collectives(TraceSet set, const ExpansionRules& rules, AlgorithmLibrary& library,
                            const std::function<Shape()>& shape, const FoldOptions& folding);

}  // namespace etforge
