#pragma once

#include <string>

#include "etforge/search/sweep.h"

namespace etforge::api {

// The first `shown` results, or layouts of each combination, and what became of the other
// configurations.
std::string sweep_text(const SweepResult& result, std::size_t shown,
                       const std::vector<Variation>& variations);

}  // namespace etforge::api
