#pragma once

#include <string>

#include "etforge/analysis/compare/comparison.h"

namespace etforge::cli {

// All that follows the verdict.
std::string comparison_text(const Comparison& comparison, bool lists_all);

}  // namespace etforge::cli
