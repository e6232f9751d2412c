#include "etforge/generator/syntax/lexer.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "etforge/base/json.h"
#include "etforge/base/suggest.h"
#include "etforge/generator/values/number.h"

namespace etforge::language {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_word(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool continues_word(char c) { return starts_word(c) || is_digit(c); }

// A suffix as in "8G" is ambiguous: it means 2^33 in nccl-tests, and a power of ten elsewhere.
std::string unit_hint(std::string_view word) {
  constexpr std::string_view kPrefixes = "KMGTPkmgtp";
  const std::size_t place = word.size() == 1 ? kPrefixes.find(word) : std::string_view::npos;
  if (place == std::string_view::npos) return suggest_or_list(word, unit_names());
  return fmt::format("for a size write `{0}iB` or `{0}B`, and for a count all its digits",
                     kPrefixes[place % (kPrefixes.size() / 2)]);
}

class Lexer {
 public:
  explicit Lexer(const Source& source) : source_(source), text_(source.text) {}

  Tokens run() && {
    while (at_ < text_.size()) {
      start_ = at_;
      if (!strings_.empty() && strings_.back().open_braces == 0) {
        read_text();
      } else {
        read_code();
      }
    }
    if (!strings_.empty()) fail_unclosed();
    start_ = at_;
    emit(TokenKind::kEnd);
    return std::move(result_);
  }

 private:
  struct OpenString {
    std::uint32_t start;
    char quote;
    int open_braces = 0;
  };

  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  bool accept(std::string_view spelling) {
    if (peek() != spelling[0] || !text_.substr(at_).starts_with(spelling)) return false;
    at_ += spelling.size();
    return true;
  }

  template <typename Predicate>
  void skip_while(Predicate predicate) {
    while (at_ < text_.size() && predicate(text_[at_])) ++at_;
  }

  void emit(TokenKind kind, Value value = {}) {
    result_.tokens.push_back(
        {kind, {start_, at_}, text_.substr(start_, at_ - start_), std::move(value)});
  }

  [[noreturn]] void fail(std::string message, std::string hint = {}) const {
    fail_at(source_, {start_, at_}, code::kSyntax, std::move(message), std::move(hint));
  }

  [[noreturn]] void fail_unclosed() const {
    const OpenString& string = strings_.front();
    fail_at(source_, {string.start, string.start + 1}, code::kSyntax,
            "this string does not end on its line",
            string.open_braces > 0 ? "`{` starts an expression; write `{{` for a brace" : "");
  }

  void read_code() {
    const char c = peek();
    if (accept(" ") || accept("\t") || accept("\f") || accept("\xC2\xA0"))
      return;  // The last one is a no-break space.
    if (c == '#') {
      skip_while([](char next) { return next != '\n'; });
      result_.comments.push_back({start_ + 1, at_});
    } else if (accept("\n")) {
      if (!strings_.empty()) fail_unclosed();
      emit(TokenKind::kNewline);
    } else if (accept("\"") || accept("'")) {
      strings_.push_back({start_, c});
      emit(TokenKind::kOpenQuote);
    } else if (is_digit(c)) {
      read_number();
    } else if (starts_word(c)) {
      skip_while(continues_word);
      emit(TokenKind::kWord);
    } else {
      read_symbol();
    }
  }

  void read_symbol() {
    static constexpr auto kLong = std::to_array<std::string_view>(
        {"//=", "**=", "//", "**", "==", "!=", "<=", ">=", "..", "+=", "-=", "*=", "/=", "%="});
    constexpr std::string_view kShort = "+-*/%<>=()[]{},.:;@";
    const char c = peek();
    if (std::ranges::none_of(kLong, [&](std::string_view symbol) { return accept(symbol); })) {
      ++at_;
      if (kShort.find(c) == std::string_view::npos) fail_character(c);
    }
    if (!strings_.empty() && c == '{') ++strings_.back().open_braces;
    if (!strings_.empty() && c == '}') --strings_.back().open_braces;
    emit(TokenKind::kSymbol);
  }

  [[noreturn]] void fail_character(char c) {
    skip_while([](char next) { return (static_cast<unsigned char>(next) & 0xC0U) == 0x80U; });
    const std::string_view character = text_.substr(start_, at_ - start_);
    std::string hint;
    if (c == '&' || c == '|' || c == '!') hint = "write `and`, `or` and `not`";
    if (c == '?') hint = "write `if condition { a } else { b }`";
    if (c == '\\') hint = "a statement goes on over several lines inside `( )`";
    if (c == '^') hint = "a power is written `**`";
    if (character == "\u201C" || character == "\u201D") hint = "use straight quotes";
    if (!is_utf8(character) || c == '\x7F' || (character.size() == 1 && c < ' ')) {
      fail(fmt::format("unexpected byte 0x{:02X}", static_cast<unsigned char>(c)),
           "save the file as UTF-8");
    }
    fail(fmt::format("unexpected character `{}`", character), hint);
  }

  void read_number() {
    const auto skip_digits = [&] { skip_while([](char c) { return is_digit(c) || c == '_'; }); };
    skip_digits();
    if (peek() == '.' && is_digit(peek(1))) {
      ++at_;
      skip_digits();
    }
    const std::size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
      at_ += 1 + sign;
      skip_digits();
    }
    std::string digits(text_.substr(start_, at_ - start_));
    std::erase(digits, '_');
    const std::optional<Unit> unit = read_unit();
    try {
      emit(TokenKind::kNumber, parse_number(digits, unit));
    } catch (Error& error) {
      error.diagnostic().location = locate(source_, {start_, at_});
      throw;
    }
  }

  // It may start with the micro sign or the Greek mu.
  void skip_unit_word() {
    if (accept("\u00B5") || accept("\u03BC") || starts_word(peek())) skip_while(continues_word);
  }

  // A word after a number is a unit, whatever variables exist, unless it is a keyword.
  std::optional<Unit> read_unit() {
    const std::uint32_t number_end = at_;
    skip_while([](char c) { return c == ' ' || c == '\t'; });
    for (const std::string_view blank : {"\u00A0", "\u2009", "\u202F"}) accept(blank);
    const std::uint32_t word_start = at_;
    skip_unit_word();
    const std::string_view word = text_.substr(word_start, at_ - word_start);
    if (const std::optional<Unit> unit = find_unit(word)) {
      const std::uint32_t word_end = at_;
      // After a slash, a longer word such as `sec` may be a variable.
      if (accept("/")) {
        skip_unit_word();
        const std::string_view name = text_.substr(word_start, at_ - word_start);
        if (auto rate = find_unit(name); rate && name.ends_with('s')) return rate;
      }
      at_ = word_end;
      return unit;
    }
    static constexpr auto kMayFollow =
        std::to_array<std::string_view>({"", "and", "or", "not", "in", "if", "else", "for"});
    if (std::ranges::find(kMayFollow, word) == kMayFollow.end()) {
      start_ = word_start;
      fail(fmt::format("`{}` is not a unit", word), unit_hint(word));
    }
    at_ = number_end;
    return std::nullopt;
  }

  void read_text() {
    OpenString& string = strings_.back();
    if (peek() == string.quote) {
      ++at_;
      strings_.pop_back();
      emit(TokenKind::kCloseQuote);
      return;
    }
    if (peek() == '{' && peek(1) != '{') {
      read_symbol();
      return;
    }
    std::string text;
    while (peek() != string.quote && (peek() != '{' || peek(1) == '{')) {
      if (at_ == text_.size() || peek() == '\n') fail_unclosed();
      const char c = text_[at_++];
      if ((c == '{' || c == '}') && peek() == c) ++at_;
      text += c == '\\' ? read_escape() : c;
    }
    if (!is_utf8(text)) fail("this string is not valid UTF-8", "save the file as UTF-8");
    emit(TokenKind::kText, make_string(text));
  }

  char read_escape() {
    if (accept("n")) return '\n';
    if (accept("t")) return '\t';
    if (accept("\\") || accept("\"") || accept("'")) return text_[at_ - 1];
    start_ = at_ - 1;
    fail("unknown escape", R"(a string may have \n, \t, \\, \" and \')");
  }

  const Source& source_;
  std::string_view text_;
  std::uint32_t start_ = 0;  // Of the token being read.
  std::uint32_t at_ = 0;
  std::vector<OpenString> strings_;
  Tokens result_;
};

}  // namespace

Tokens tokenize(const Source& source) { return Lexer(source).run(); }

}  // namespace etforge::language
