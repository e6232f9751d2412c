#pragma once

#include <string>

#include "etforge/base/json.h"
#include "etforge/generator/syntax/source.h"

namespace etforge {

struct ModelConfig {
  Source workload;       // Sets the shape of `transformer`, and imports it.
  Diagnostics warnings;  // For keys that are not known.
};

bool is_model_config(const Json& json);

// From a Hugging Face config.json, which messages call `name`. Throws Error on an architecture or a
// value that `transformer` cannot honour.
ModelConfig translate_model_config(const Json& config, const std::string& name);

}  // namespace etforge
