#pragma once

#include "etforge/trace/trace_set.h"

namespace etforge {

// Chakra's converter gives each node a control dependency on its caller, which its first feeder
// never obeyed. Some name nodes that it dropped, and some contradict its data dependencies. This
// drops both kinds, and returns warnings that count them.
Diagnostics repair_control_dependencies(TraceSet& set);

}  // namespace etforge
