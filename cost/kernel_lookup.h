// Finds a kernel's time among measured ones.
//
// Of several rows with a node's sizes, the median counts. Between rows, the time is the formula's,
// times the ratio of measurement to formula in the rows around it; each size must lie within the
// table's range.
#pragma once

#include <optional>

#include "etforge/cost/cost_model.h"
#include "etforge/system/kernel_shape.h"

namespace etforge {

// The time from `system.kernels`, which must be set. Empty for a shape outside their range.
std::optional<KernelTime> look_up(KernelShape shape, const System& system);

}  // namespace etforge
