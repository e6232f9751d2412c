// Warnings about how a set of traces and a platform go together.
#pragma once

#include "etforge/driver/platform.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

// What decides the time: etforge's own engine, or ASTRA-sim with its files.
enum class TimedBy : std::uint8_t { kBuiltin, kAstraSim };

// Warns of settings that change nothing there, of groups that would fit a block of the network but
// lie across two, and of a device that only stands in. The set must not be lowered.
Diagnostics check_use_of_platform(const TraceSet& set, const Platform& platform, TimedBy timed_by);

// Throws Error if the user set the efficiency of an operator class that no modelled kernel has.
void check_efficiency_keys(const TraceSet& set, const Platform& platform);

}  // namespace etforge
