// Hints for what is right in Python or C, and wrong here. Each function returns "" if it sees no
// such habit. They are asked only once there is an error, so they reserve no word.
#pragma once

#include <span>
#include <string_view>

#include "etforge/generator/syntax/lexer.h"

namespace etforge::language {

// For a parser that cannot go on at the token `stuck`.
std::string_view habit_at_token(std::span<const Token> tokens, std::size_t stuck);

// For an error in what may be meant as a comment, where any text can cause any error.
std::string_view habit_of_comment(const TextLocation& error);

std::string_view habit_of_unknown_name(std::string_view name);

// For a field that a list, a string or a record lacks.
std::string_view habit_of_method(std::string_view name);

}  // namespace etforge::language
