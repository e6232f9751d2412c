#pragma once

#include <span>
#include <string>
#include <string_view>

namespace etforge {

// "did you mean `x`?" for the candidate closest to a misspelt `word`; empty if none is close.
std::string suggest(std::string_view word, std::span<const std::string> candidates);

// The same, but lists the candidates when none is close.
std::string suggest_or_list(std::string_view word, std::span<const std::string> candidates);

// Whether a hint is one that suggest() gave.
bool is_suggestion(std::string_view hint);

}  // namespace etforge
