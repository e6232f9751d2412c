#pragma once

#include <string>

#include "etforge/analysis/compare/comparison.h"

namespace etforge::api {

// What its figures are for, such as "one rank and step".
std::string scope_of(const Comparison& comparison);

// All that follows the verdict.
std::string comparison_text(const Comparison& comparison, bool lists_all);

}  // namespace etforge::api
