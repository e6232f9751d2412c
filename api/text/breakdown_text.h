#pragma once

#include <string>

#include "etforge/analysis/breakdown.h"

namespace etforge::api {

std::string collectives_table(const Breakdown& result, bool shows_links);
// `summary` is the sentence that says what bounds the step, or empty.
std::string breakdown_text(const Breakdown& result, std::string_view summary, const System& system,
                           EngineKind engine);

}  // namespace etforge::api
