#pragma once

#include <string_view>
#include <vector>

#include "published.h"

namespace etforge::bench {

// Its square is Cauchy's loss, which grows ever more slowly beyond 10%, so that a run which went
// wrong cannot pull the fit far.
double softened(double error);

// Prints the constants that suit the runs which are not held out, for each stack and device whose
// label, such as "megatron hopper", has `only` in it. The search starts from today's values.
void fit_stacks(const std::vector<Measurement>& runs, std::string_view only);

// The same for the memory that stacks reserve, from the jobs of the table of memory.
void fit_reserves(const std::vector<Measurement>& jobs);

}  // namespace etforge::bench
