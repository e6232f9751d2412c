// The parallel layouts of a job.
#pragma once

#include <string>
#include <vector>

#include "etforge/driver/simulate.h"
#include "etforge/input/input.h"

namespace etforge {

struct Configuration {
  Settings settings;
  // No less than these, and 0 if nothing is known.
  Nanoseconds least_time = 0;  // Of one step.
  Total least_memory = 0;
  std::string refusal;        // If it is known to be of no use.
  bool is_too_large = false;  // That refusal is for its memory.
};

// Those of tp, cp, pp, vp, ep, zero, recompute and micro_batch that the workload has and `options`
// do not set. The workload is `options.compiled`. `is_builtin` says which engine the bounds must
// hold for. Throws Error.
std::vector<Configuration> list_layouts(const std::string& name, const InputOptions& options,
                                        EngineKind engine);

}  // namespace etforge
