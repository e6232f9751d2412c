#pragma once

#include <string>

#include "etforge/converter/pytorch/passes/run.h"

namespace etforge::pytorch {

// The host trace with times and device nodes, as Chakra's linker writes it. That layout has no
// place for runtime calls, so Kineto's events follow under their own key. All JSON must have been
// kept.
std::string linked_text(const Run& run, bool sets_rank);

}  // namespace etforge::pytorch
