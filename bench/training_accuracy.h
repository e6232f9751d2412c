#pragma once

#include <vector>

#include "published.h"

// The builtin engine against measured step times and memory.
namespace etforge::bench {

// The CPU time of this thread so far.
double thread_seconds();

// Prints each run's error and CPU time, and then the errors by source, by stack and device, and in
// all.
void report_times(const std::vector<Measurement>& runs);
// The same for memory, with the share of wrong verdicts.
void report_memory(const std::vector<Measurement>& jobs);

}  // namespace etforge::bench
