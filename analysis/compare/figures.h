#pragma once

#include "etforge/analysis/compare/comparison.h"

namespace etforge {

// Each of these fills in one table from the sides' profiles, with its deviation and differences.
void compare_work(Comparison& comparison);
void compare_traffic(Comparison& comparison);
void compare_times(Comparison& comparison);

void note_deviation(Deviation& largest, double size, const std::string& what);

}  // namespace etforge
