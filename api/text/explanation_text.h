#pragma once

#include <string>

#include "etforge/analysis/explanation.h"

namespace etforge::api {

std::string explanation_text(const Explanation& explanation, const Breakdown& breakdown,
                             Grouping grouping);

}  // namespace etforge::api
