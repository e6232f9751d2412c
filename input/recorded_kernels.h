#pragma once

#include "etforge/input/input.h"

namespace etforge {

// Reads what --kernels names: a table, or else a recorded run, whose products and attention kernels
// become one for its device. Throws Error.
std::shared_ptr<const KernelTable> read_kernels(const std::string& name, const Limits& limits);

}  // namespace etforge
