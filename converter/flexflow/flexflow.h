#pragma once

#include "etforge/converter/common/foreign.h"

namespace etforge {

// A FlexFlow task graph whose labels name devices and sizes, as a graph for each NPU.
// docs/text-workloads.md has the format. Throws Error.
ForeignSet convert_flexflow(const ForeignText& file, const ForeignOptions& options);

}  // namespace etforge
