#include "etforge/generator/syntax/habits.h"

#include <algorithm>
#include <array>

namespace etforge::language {
namespace {

struct Habit {
  std::string_view words;  // Separated by spaces.
  std::string_view hint;
};

constexpr std::string_view kLambdaHint = "a function without a name is written `fn(x) { x + 1 }`";
constexpr std::string_view kRequireHint = "write `require(condition, \"message\")`";
constexpr std::string_view kFormatHint = "every string fills in its braces, as in \"layer.{i}\"";

constexpr auto kStatementHabits = std::to_array<Habit>({
    {"def function func", "a function is written `fn name(x) { ... }`"},
    {"elif elsif elseif", "write `else if`"},
    {"var const", "a variable is declared with `let`"},
    {"from", "`import \"file\"` brings in all of a file's names"},
    {"class", "there are no classes; a record such as `{size: 1}` holds values and functions"},
    {"assert raise", kRequireHint},
    {"try except finally", "there are no exceptions; `require(condition, \"message\")` stops"},
    {"with", "a function takes a block directly, as in `checkpoint { ... }`"},
    {"global nonlocal", "a function can assign to the variables around it without this"},
    {"print", "write `print(...)`"},
    {"yield", "there are no generators; return a list"},
});

constexpr auto kNameHabits = std::to_array<Habit>({
    {"pass", "an empty block is written `{ }`"},
    {"null nil NULL", "write `none`"},
    {"assert", kRequireHint},
    {"lambda", kLambdaHint},
    {"xrange", "write `0..n` or `range(n)`"},
    {"pow", "a power is written `**`"},
    {"dict", "a record is written `{a: 1}`"},
    {"tuple", "write a list, as in `[a, b]`"},
    {"format", kFormatHint},
    {"isinstance", "use is_list() or is_text()"},
    {"math np numpy",
     "functions such as sqrt() and ceil() are built in; see `etforge list builtins`"},
});

constexpr auto kMethodHabits = std::to_array<Habit>({
    {"format", kFormatHint},
    {"join", "write `join(items, separator)`"},
    {"keys values items", "keys(), values() and items() are functions, as in `keys(record)`"},
    {"get", "write `get(record, key, default)`"},
    {"sort", "write `items = sorted(items)`"},
    {"reverse", "write `items = reversed(items)`"},
});

std::string_view hint_for(std::span<const Habit> habits, std::string_view word) {
  for (const Habit& habit : habits) {
    for (std::string_view rest = habit.words; !rest.empty();) {
      const std::string_view first = rest.substr(0, rest.find(' '));
      if (first == word) return habit.hint;
      rest.remove_prefix(std::min(first.size() + 1, rest.size()));
    }
  }
  return {};
}

// The tokens around the one at which the parser is stuck.
class Surroundings {
 public:
  Surroundings(std::span<const Token> tokens, std::size_t stuck) : tokens_(tokens), stuck_(stuck) {}

  const Token& token(std::ptrdiff_t offset) const {
    const std::ptrdiff_t index = static_cast<std::ptrdiff_t>(stuck_) + offset;
    return index < 0 || index >= std::ssize(tokens_) ? tokens_.back() : tokens_[index];
  }
  // Empty unless the token is a word or a symbol.
  std::string_view at(std::ptrdiff_t offset) const {
    return token(offset).kind <= TokenKind::kSymbol ? token(offset).spelling : "";
  }
  bool ends_line(std::ptrdiff_t offset) const { return token(offset).kind >= TokenKind::kNewline; }

  // The offset of the statement's first token.
  std::ptrdiff_t start() const {
    std::ptrdiff_t offset = 0;
    while (!ends_line(offset - 1) && at(offset - 1) != ";" && at(offset - 1) != "{") --offset;
    return offset;
  }

  // The offset of the innermost bracket that is open on this line, or 0.
  std::ptrdiff_t open_bracket() const {
    int depth = 0;
    for (std::ptrdiff_t offset = -1; !ends_line(offset); --offset) {
      if (at(offset) == ")" || at(offset) == "]" || at(offset) == "}") ++depth;
      if ((at(offset) == "(" || at(offset) == "[" || at(offset) == "{") && depth-- == 0)
        return offset;
    }
    return 0;
  }

  bool comes_later(std::string_view word) const {
    for (std::ptrdiff_t offset = 1; !ends_line(offset); ++offset) {
      if (at(offset) == word) return true;
    }
    return false;
  }

 private:
  std::span<const Token> tokens_;
  std::size_t stuck_;
};

std::string_view habit_of_expression(const Surroundings& near) {
  const std::string_view found = near.at(0);
  const std::string_view before = near.at(-1);
  if (near.token(0).kind == TokenKind::kOpenQuote && (before == "f" || before == "F"))
    return "leave out the `f`: every string fills in its braces";
  if (before == "lambda") return kLambdaHint;
  if (found == "if" && near.comes_later("else")) return "write `if condition { a } else { b }`";
  if (found == "is") return "compare with `==` or `!=`, as in `x == none`";
  if (found == "+" && before == "+") return "write `x += 1`";
  if (found == "-" && near.at(1) == ">") return "a function's result has no type; leave it out";
  if ((found == "*" || found == "**") && (before == "(" || before == ","))
    return "arguments cannot be unpacked; pass the list or the record itself";
  return {};
}

std::string_view habit_of_punctuation(const Surroundings& near) {
  const std::string_view found = near.at(0);
  const std::ptrdiff_t opening = near.open_bracket();
  const std::string_view bracket = opening == 0 ? "" : near.at(opening);
  const std::string_view first = near.at(near.start());
  if (found == "for" && bracket == "(")
    return "a comprehension needs brackets, as in `sum([x for x in xs])`";
  if (found == "," && (bracket == "(" || first == "return" || near.comes_later("=")))
    return "there are no tuples; write `[a, b]`, and unpack with `let [a, b] = pair`";
  if (found != ":") return {};
  if (bracket == "[") return "a slice is written with a range, as in `items[1..3]`";
  const bool follows_declared_name = near.start() == -1 || (first == "let" && near.start() == -2) ||
                                     (first == "fn" && opening < 0);
  if (follows_declared_name && first != "else" && near.token(1).kind == TokenKind::kWord)
    return "names have no types; write `let x = 1` and `fn f(x) { ... }`";
  return {};
}

}  // namespace

std::string_view habit_at_token(std::span<const Token> tokens, std::size_t stuck) {
  const Surroundings near(tokens, stuck);
  if (near.at(-1) == "}" && near.at(0).starts_with("el"))
    return hint_for(kStatementHabits, near.at(0));
  // Such a word may also be a variable, which is then assigned to, indexed or called.
  const std::ptrdiff_t start = near.start();
  const std::string_view first = near.at(start);
  const bool is_keyword = start == -1 || (first == "elif" && near.at(start + 1) == "(");
  for (const std::string_view hint : {is_keyword ? hint_for(kStatementHabits, first) : "",
                                      habit_of_expression(near), habit_of_punctuation(near)}) {
    if (!hint.empty()) return hint;
  }
  return {};
}

std::string_view habit_of_comment(const TextLocation& error) {
  const std::string_view line = error.line_text;
  const std::string_view code = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
  if (code.starts_with("//") || code.starts_with("/*") || code.starts_with(R"(""")") ||
      code.starts_with("'''"))
    return "a comment starts with `#`";
  char quote = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(error.column, line.size()); ++i) {
    if (quote != 0) {
      if (line[i] == quote) quote = 0;
    } else if (line[i] == '"' || line[i] == '\'') {
      quote = line[i];
    } else if (line.substr(i).starts_with("/*")) {
      return "a comment starts with `#`";
    } else if (line.substr(i).starts_with("//") && i + 1 < error.column) {
      return "`//` divides; a comment starts with `#`";
    }
  }
  return {};
}

std::string_view habit_of_unknown_name(std::string_view name) {
  return hint_for(kNameHabits, name);
}

std::string_view habit_of_method(std::string_view name) { return hint_for(kMethodHabits, name); }

}  // namespace etforge::language
