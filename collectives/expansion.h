// Turns collectives into sends, receives and reductions. docs/algorithms.md has the rules.
#pragma once

#include <functional>

#include "etforge/collectives/library.h"
#include "etforge/collectives/uses.h"
#include "etforge/trace/folding.h"

namespace etforge {

// The set must not be lowered. Throws Error, also if its ranks do not fit together.
TraceSet expand_collectives(TraceSet set, const ExpansionRules& rules, AlgorithmLibrary& library,
                            const std::function<Shape()>& shape, const FoldOptions& folding);

}  // namespace etforge
