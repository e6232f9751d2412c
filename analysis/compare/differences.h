// Differences in plain words.
#pragma once

#include "etforge/analysis/compare/comparison.h"

namespace etforge {

// Infers from the traces how the two jobs differ.
std::vector<Difference> find_causes(const Comparison::Side& a, const Comparison::Side& b);

// Returns nothing if the two sides agree.
std::optional<Difference> describe_figure(Difference::Kind kind, const Figure& figure);
Difference describe_calls(const CallDifference& difference, std::size_t ranks_compared);

}  // namespace etforge
