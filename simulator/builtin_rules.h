// The rules of real hardware.
#pragma once

#include <memory>

#include "etforge/simulator/engine.h"
#include "etforge/system/system.h"

namespace etforge {

// The options with which the matching for builtin_rules() must be folded.
FoldOptions builtin_folding(const TraceSet& set, const System& system, FoldOptions options);

// Compute nodes must have their durations. Both arguments must outlive the result.
std::unique_ptr<Rules> builtin_rules(const Matching& matching, const System& system);

}  // namespace etforge
