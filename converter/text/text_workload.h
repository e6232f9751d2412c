#pragma once

#include "etforge/converter/common/foreign.h"

namespace etforge {

// An ASTRA-sim 1.0 workload file, as one graph that all ranks share. docs/text-workloads.md has the
// schedules and parameters. Throws Error.
ForeignSet convert_text_workload(const ForeignText& file, const ForeignOptions& options);

}  // namespace etforge
