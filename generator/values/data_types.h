#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "etforge/generator/values/value.h"
#include "etforge/trace/annotations.h"

// Data types, by the language's names and by those of other tools.
namespace etforge::language {

// From "bf16", "BF16", "bfloat16", "torch.bfloat16" and their like.
std::optional<DataType> find_data_type(std::string_view word);

// The same for an argument called `dtype`. Throws Error.
DataType to_data_type(const Value& word);

}  // namespace etforge::language
