#pragma once

#include "etforge/driver/simulate.h"

namespace etforge {

// The set of a builtin simulation as a profiler would have recorded it: every node has the time
// that it took, less its wait for other ranks. Simulating that gives the same times on any system.
TraceSet as_recorded(const Simulation& simulation);

}  // namespace etforge
