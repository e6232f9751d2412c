// Differences in plain words.
#pragma once

#include "etforge/analysis/compare/comparison.h"

namespace etforge {

// Changes to the job itself that its traces give away.
std::vector<Difference> find_causes(const Comparison::Side& a, const Comparison::Side& b);

// Nothing if the two agree.
std::optional<Difference> describe_figure(Difference::Kind kind, const Figure& figure);
Difference describe_calls(const CallDifference& difference, std::size_t ranks_compared);

}  // namespace etforge
