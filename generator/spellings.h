#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "etforge/generator/program.h"
#include "etforge/trace/annotations.h"

// Other tools' words for what the language has a word for.
namespace etforge::language {

// From "bf16", "BF16", "bfloat16", "torch.bfloat16" and their like.
std::optional<DataType> find_data_type(std::string_view word);

// The same for an argument called `dtype`. Throws Error.
DataType to_data_type(const Value& word);

// A word that --set gave in place of `fallback`, as the program spells it. A word that the program
// itself has stays as it is, and so does free text for a parameter of the user's.
std::string usual_spelling(const std::string& word, std::string_view fallback,
                           const Parameter& parameter, const Program& program);

}  // namespace etforge::language
