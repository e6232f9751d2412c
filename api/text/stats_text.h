#pragma once

#include <string>

#include "etforge/analysis/stats.h"

namespace etforge::api {

std::string stats_text(const std::string& input, const Stats& stats);

}  // namespace etforge::api
