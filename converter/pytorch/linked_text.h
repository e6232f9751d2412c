#pragma once

#include <string>

#include "etforge/converter/pytorch/passes/run.h"

namespace etforge::pytorch {

// Returns the host trace with times and device nodes, as Chakra's linker writes it. That layout
// cannot hold runtime calls, so Kineto's events follow under their own key. The files must have
// been read with `keeps_all_json`.
std::string linked_text(const Run& run, bool sets_rank);

}  // namespace etforge::pytorch
