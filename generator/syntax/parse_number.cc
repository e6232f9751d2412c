// A comma between digits separates items in a list or a call, and marks thousands anywhere else.
#include <fmt/format.h>

#include "etforge/generator/syntax/parser.h"

namespace etforge::language {
namespace {

constexpr std::size_t kGroup = 3;

std::size_t leading_digits(const Token& number) {
  return std::min(number.spelling.find_first_not_of("0123456789"), number.spelling.size());
}

bool is_only_digits(const Token& number) {
  return leading_digits(number) == number.spelling.size();
}

bool has_leading_zero(const Token& number) {
  return number.spelling[0] == '0' && leading_digits(number) > 1;
}

bool can_start_thousands(const Token& number) {
  return number.spelling.size() <= kGroup && number.spelling[0] != '0';
}

}  // namespace

// Whether the token at index `comma` is a comma with digits directly before and after it.
bool Parser::digits_go_on(std::size_t comma) const {
  const std::vector<Token>& tokens = input_.tokens;
  if (tokens[comma].spelling != ",") return false;
  const Token& left = tokens[comma - 1];
  const Token& right = tokens[comma + 1];
  return right.kind == TokenKind::kNumber && right.span.start == left.span.end + 1 &&
         is_only_digits(left);
}

// Catches thousands separators in a list or a call. `[128,256]` is two numbers, but `[1,024]` is an
// error, and `[1,500 MiB]` and `[1,500, 2,500]` get a warning.
void Parser::check_separating_comma(const Token& left, const Token& right) {
  const auto is_spaced_comma = [&](const Token& token) {
    return token.spelling == "," && source_.text[token.span.end] == ' ';
  };
  const bool is_padded = has_leading_zero(right) && !has_leading_zero(left);
  const bool is_group = can_start_thousands(left) && leading_digits(right) == kGroup;
  // Both indices are valid: a bracket precedes `left`, and kEnd follows `right`.
  const bool stands_out = right.value.measure() != measures::kPlain ||
                          is_spaced_comma(input_.tokens[at_ - 2]) ||
                          is_spaced_comma(input_.tokens[at_ + 2]);
  if (!is_padded && !(is_group && stands_out)) return;
  const Span span{left.span.start, right.span.end};
  const Diagnostic finding{
      .code = is_padded ? code::kSyntax : code::kAssumed,
      .message = fmt::format("a comma separates items here, so `{}` {} two numbers",
                             text_at(source_, span), is_padded ? "would be" : "is"),
      .hint = fmt::format("write `{0}{1}{2}` for one, or `{0}, {2}` for two", left.spelling,
                          leading_digits(right) == kGroup ? '_' : '.', right.spelling),
      .location = locate(source_, span)};
  if (is_padded) throw Error(finding);
  warnings_.push_back(as_warning(finding));
}

Syntax Parser::number() {
  const Token& first = advance();
  Syntax result{.span = first.span, .literal = first.value};
  if (!digits_go_on(at_)) return result;
  if (comma_separates_) {
    // One warning is enough, and finding a line takes time.
    if (warnings_.empty() || has_leading_zero(input_.tokens[at_ + 1]))
      check_separating_comma(first, input_.tokens[at_ + 1]);
    return result;
  }
  std::string digits(first.spelling);
  while (can_start_thousands(first) && digits_go_on(at_) &&
         leading_digits(input_.tokens[at_ + 1]) == kGroup) {
    advance();
    digits += advance().spelling;
  }
  result.span.end = taken_end_;
  if (digits_go_on(at_)) {
    fail_at(source_, {first.span.start, input_.tokens[at_ + 1].span.end}, code::kSyntax,
            "a comma in a number can only mark thousands",
            "write a fraction with a point, and a list in [ ]");
  }
  try {
    result.literal = tokenize({source_.name, digits}).tokens[0].value;
  } catch (Error& error) {
    error.diagnostic().location = locate(source_, result.span);
    throw;
  }
  return result;
}

}  // namespace etforge::language
