#pragma once

#include <cstddef>
#include <string_view>

#include "etforge/converter/pytorch/records/records.h"

namespace etforge::pytorch {

// How many readable bytes must follow the text.
inline constexpr std::size_t kParserPadding = 64;

// Adds the host nodes and Kineto events of a JSON array to `batch`. Records are recognised by their
// fields, whatever the schema. Returns false, and adds none, if the text is invalid.
bool parse_records(std::string_view array, const ParseOptions& options, Batch& batch);

// A stricter check than parse_records(), since it also validates the values which that skips.
bool is_sound_json(std::string_view text);

}  // namespace etforge::pytorch
