#pragma once

#include <string>

#include "etforge/analysis/breakdown.h"

namespace etforge::api {

std::string breakdown_text(const Breakdown& result, const System& system, EngineKind engine);

}  // namespace etforge::api
