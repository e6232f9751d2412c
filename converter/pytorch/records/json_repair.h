#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace etforge::pytorch {

struct Repaired {
  std::string json;
  std::size_t length = 0;  // Of the text that it stands for.
  // The first thing that was wrong, and where. Empty if nothing was.
  std::string_view fault;
  std::size_t fault_offset = 0;
};

// The object at the start of `text` as valid JSON, mending the faults that PyTorch writes. Empty if
// it is too damaged, or if it does not end and may not be closed here.
std::optional<Repaired> repair_object(std::string_view text, bool may_close);

// How long the object at the start of `text` is, if its strings and brackets are sound.
std::optional<std::size_t> object_length(std::string_view text);

// The closing quote of a sound string whose content starts at `at`; npos if there is none.
std::size_t closing_quote(std::string_view text, std::size_t at);

// The first place from `at` that is not white space.
inline std::size_t skip_space(std::string_view text, std::size_t at) {
  return std::min(text.find_first_not_of(" \t\r\n", at), text.size());
}

}  // namespace etforge::pytorch
