#pragma once

#include <string>

#include "etforge/analysis/replay.h"

namespace etforge::api {

// What was matched, repaired and dropped, and how well each rank replays.
std::string conversion_text(const ConversionReport& report, const Replay& replay);

}  // namespace etforge::api
