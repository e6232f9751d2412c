#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace etforge::api {

inline constexpr std::size_t kPageWidth = 100;

// Fills lines of kPageWidth with `pieces`, a space apart. The first line starts with `first` and
// the others with `later`. A piece is never cut, so one that is too long stands out. Each line is
// ended.
std::string filled(const std::vector<std::string>& pieces, std::string_view first,
                   std::string_view later);

// The same for the words of `text`.
std::string wrapped(std::string_view text, std::string_view first = "",
                    std::string_view later = "");

// Keeps the lines of `text` if they all fit, and else wraps it as one paragraph.
std::string fitted(std::string_view text);

// Breaks the long lines of a bundled YAML file without changing what it says. It knows comments and
// collections in brackets, but no quoted text.
std::string wrapped_yaml(std::string_view text);

}  // namespace etforge::api
