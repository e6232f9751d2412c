#pragma once

#include <string>

#include "etforge/analysis/sweep/sweep.h"

namespace etforge::cli {

// The first `shown` results, and what became of the other configurations.
std::string sweep_text(const SweepResult& result, std::size_t shown, bool varies_only_layout);

}  // namespace etforge::cli
