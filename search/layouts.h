// The parallel layouts of a job.
#pragma once

#include <string>
#include <vector>

#include "etforge/driver/simulate.h"
#include "etforge/input/input.h"

namespace etforge {

struct Configuration {
  Settings settings;
  // Lower bounds, which are 0 if nothing is known.
  Nanoseconds least_time = 0;  // Of one step.
  Total least_memory = 0;
  std::string refusal;        // Why it is rejected without a trial, if it is.
  bool is_too_large = false;  // Whether that reason is the device's memory.
};

// Lists the combinations of tp, cp, pp, vp, ep, zero, recompute and micro_batch, as far as
// `options.compiled` has them and `options` does not set them. The bounds hold for `engine`. Throws
// Error.
std::vector<Configuration> list_layouts(const std::string& name, const InputOptions& options,
                                        EngineKind engine);

}  // namespace etforge
