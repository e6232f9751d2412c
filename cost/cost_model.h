#pragma once

#include "etforge/system/system.h"
#include "etforge/trace/duration.h"

namespace etforge {

// How long a compute node with work takes on `device`. Throws Error on a dtype that the device
// lacks.
Nanoseconds compute_time(const Graph& graph, const Node& node, const Annotations& notes,
                         const Device& device);

// Gives each modelled compute node that time.
void model_durations(TraceSet& set, const Device& device);

// A warning if the fullest rank needs more memory than `device` has.
Diagnostics check_memory(const TraceSet& set, const Device& device);

}  // namespace etforge
