#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "etforge/base/diagnostic.h"

namespace etforge {

// Formats the diagnostic for a terminal. Every line ends in a newline.
std::string render(const Diagnostic& diagnostic, bool colour = false);

std::uint32_t count_characters(std::string_view text);

// Returns the line and column of the `length` bytes at `offset` in `text`.
TextLocation locate(std::string_view file, std::string_view text, std::size_t offset,
                    std::size_t length = 1);

// "0-3, 8, 10-11", cut short when long.
std::string format_ranks(std::span<const std::uint32_t> ranks);

// `text` as one word of a shell command, in quotes if it needs them.
std::string shell_word(std::string_view text);

// "a, b and c".
std::string join_words(std::span<const std::string> words, std::string_view last = "and");

}  // namespace etforge
