#pragma once

#include "etforge/analysis/compare/comparison.h"

namespace etforge {

// From the sides' profiles, these fill in a table each, its deviation and its differences.
void compare_work(Comparison& comparison);
void compare_traffic(Comparison& comparison);
void compare_times(Comparison& comparison);

void note_deviation(Deviation& largest, double size, const std::string& what);

}  // namespace etforge
