// What a conversion matched, repaired, guessed and dropped, as a table and as JSON.
#pragma once

#include <string>

#include "etforge/base/json.h"
#include "etforge/converter/pytorch/recording.h"

namespace etforge::cli {

std::string counts_text(const ConversionReport& report);
void add_counts(const ConversionReport& report, Json& json);

}  // namespace etforge::cli
