#pragma once

#include <string_view>
#include <vector>

#include "etforge/generator/syntax/source.h"
#include "etforge/generator/values/value.h"

namespace etforge::language {

enum class TokenKind : std::uint8_t {
  kWord,  // Includes keywords, which the parser recognises by context.
  kSymbol,
  kNumber,
  // A string is an opening quote, then text and expressions in braces, then a closing quote.
  kOpenQuote,
  kText,
  kCloseQuote,
  kNewline,
  kEnd,
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  Span span;
  std::string_view spelling;
  Value value;  // Of a number or a text.
};

struct Tokens {
  std::vector<Token> tokens;   // Ends with kEnd.
  std::vector<Span> comments;  // Without their `#`.
};

// Throws Error.
Tokens tokenize(const Source& source);

}  // namespace etforge::language
