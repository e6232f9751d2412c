#pragma once

#include "etforge/cli/arguments.h"

namespace etforge::cli {

// Throws Error if a file to be written is one that the command line names for reading, by itself or
// by its folder or prefix. The flags that write are `timeline` and those that start with `output`.
void refuse_replacing_inputs(const Flags& flags, const Arguments& arguments);

}  // namespace etforge::cli
