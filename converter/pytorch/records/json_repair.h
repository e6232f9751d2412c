#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace etforge::pytorch {

struct Repaired {
  std::string json;
  std::size_t length = 0;  // How many bytes of the input it replaces.
  // The first thing that was wrong, and where. Empty if nothing was.
  std::string_view fault;
  std::size_t fault_offset = 0;
};

// Returns the object at the start of `text` as valid JSON, repairing the errors that PyTorch makes.
// Empty if it is too damaged, or if it is unterminated and `may_close` is false.
std::optional<Repaired> repair_object(std::string_view text, bool may_close);

// Returns the length of the object at the start of `text`, if its quotes and brackets balance.
std::optional<std::size_t> object_length(std::string_view text);

// Finds the closing quote of a valid string whose content starts at `at`, or returns npos.
std::size_t closing_quote(std::string_view text, std::size_t at);

// Returns the first offset from `at` that is not white space.
inline std::size_t skip_space(std::string_view text, std::size_t at) {
  return std::min(text.find_first_not_of(" \t\r\n", at), text.size());
}

}  // namespace etforge::pytorch
