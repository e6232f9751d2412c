#include "etforge/generator/syntax/parser.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/generator/syntax/habits.h"

namespace etforge::language {
namespace {

// Only the first release's keywords are reserved. Later keywords must be recognised by context, so
// that old files keep working.
constexpr auto kReserved = std::to_array<std::string_view>(
    {"let", "if", "else", "for", "in", "fn", "return", "import", "param", "mesh", "async", "and",
     "or", "not", "true", "false"});

[[noreturn]] void too_deep(const Source& source, Span span) {
  fail_at(source, span, code::kLimit,
          fmt::format("this is nested more than {} deep", kDeepestSyntax),
          "break it up with `let`");
}

std::string trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t#"), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(" \t") + 1));
}

bool ends_statement(const Token& token) {
  return token.kind == TokenKind::kNewline || token.kind == TokenKind::kEnd ||
         (token.kind == TokenKind::kSymbol && (token.spelling == ";" || token.spelling == "}"));
}

std::optional<Operator> assignment_operator(const Token& token) {
  if (token.kind != TokenKind::kSymbol) return std::nullopt;
  if (token.spelling == "=") return Operator::kAssign;
  for (auto op = Operator::kAdd; op <= Operator::kPower; op = Operator(static_cast<int>(op) + 1)) {
    if (token.spelling.ends_with('=') &&
        token.spelling.substr(0, token.spelling.size() - 1) == symbol_of(op))
      return op;
  }
  return std::nullopt;
}

}  // namespace

Parser::Nested::Nested(Parser& parser, bool skips_newlines)
    : parser_(parser), before_(std::exchange(parser.skips_newlines_, skips_newlines)) {
  if (++parser.depth_ > kDeepestSyntax) too_deep(parser.source_, parser.peek().span);
}

Parser::Nested::~Nested() {
  --parser_.depth_;
  parser_.skips_newlines_ = before_;
}

const Token& Parser::peek() {
  while (skips_newlines_ && input_.tokens[at_].kind == TokenKind::kNewline) ++at_;
  return input_.tokens[at_];
}

const Token& Parser::second() {
  return peek().kind == TokenKind::kEnd ? peek() : input_.tokens[at_ + 1];
}

const Token& Parser::advance() {
  const Token& token = peek();
  if (token.kind != TokenKind::kEnd) ++at_;
  taken_end_ = token.span.end;
  return token;
}

bool Parser::is_at(std::string_view spelling) {
  return peek().kind <= TokenKind::kSymbol && peek().spelling == spelling;
}

bool Parser::accept(std::string_view spelling) {
  if (!is_at(spelling)) return false;
  advance();
  return true;
}

const Token& Parser::expect(std::string_view spelling, std::string_view purpose) {
  if (!is_at(spelling)) fail_expected(fmt::format("`{}` {}", spelling, purpose));
  return advance();
}

void Parser::expect_closing(std::string_view spelling, const Token& opening) {
  if (accept(spelling)) return;
  if (peek().kind == TokenKind::kEnd) {
    fail_at(source_, opening.span, code::kSyntax,
            fmt::format("this `{}` is never closed", opening.spelling));
  }
  const std::uint32_t line = locate(source_, opening.span).line;
  const bool is_far = line != locate(source_, peek().span).line;
  fail_expected(
      fmt::format("`{}`", spelling),
      is_far ? fmt::format("the `{}` on line {} is still open", opening.spelling, line) : "");
}

const Token& Parser::expect_name(std::string_view purpose) {
  if (peek().kind != TokenKind::kWord || is_reserved(peek().spelling)) fail_expected(purpose);
  return advance();
}

void Parser::fail_expected(std::string_view expected, std::string hint) {
  const Token& token = peek();
  std::string found = fmt::format("`{}`", token.spelling);
  if (token.kind == TokenKind::kNewline) found = "the end of the line";
  if (token.kind == TokenKind::kEnd) found = "the end of the file";
  if (token.kind == TokenKind::kOpenQuote) found = "a string";
  if (const std::string_view habit = habit_at_token(input_.tokens, at_); !habit.empty())
    hint = habit;
  fail_at(source_, token.span, code::kSyntax,
          fmt::format("expected {}, but found {}", expected, found), std::move(hint));
}

bool Parser::is_reserved(std::string_view word) {
  return std::ranges::find(kReserved, word) != kReserved.end();
}

Syntax Parser::finish(SyntaxKind kind, Span start, std::vector<Syntax> children,
                      std::string_view name) {
  Syntax result{.kind = kind,
                .span = {start.start, taken_end_},
                .name = std::string(name),
                .children = std::move(children)};
  for (const Syntax& child : result.children)
    result.height = std::max(result.height, child.height + 1);
  if (result.height > kDeepestSyntax) too_deep(source_, result.span);
  return result;
}

Syntax Parser::file() {
  Syntax result = finish(SyntaxKind::kBlock, {}, statements());
  if (peek().kind != TokenKind::kEnd)
    fail_at(source_, peek().span, code::kSyntax, "this `}` closes nothing");
  result.comment = first_comment();
  return result;
}

Syntax Parser::lone_expression() {
  Syntax result = expression();
  if (peek().kind != TokenKind::kEnd) fail_expected("the end of the value");
  return result;
}

std::vector<Syntax> Parser::statements() {
  std::vector<Syntax> result;
  while (peek().kind != TokenKind::kEnd && !is_at("}")) {
    if (ends_statement(peek())) {
      advance();
      continue;
    }
    result.push_back(statement());
    if (ends_statement(peek())) continue;
    std::string hint;
    if (result.back().kind == SyntaxKind::kName) {
      hint =
          suggest(result.back().name, std::vector<std::string>(kReserved.begin(), kReserved.end()));
    }
    fail_expected("the end of the line", hint);
  }
  return result;
}

Syntax Parser::block(std::string_view purpose) {
  if (is_at("=")) fail_expected(fmt::format("`{{` {}", purpose), "compare with `==`");
  if (is_at(":")) fail_expected(fmt::format("`{{` {}", purpose), "blocks are written in braces");
  const Token& opening = expect("{", purpose);
  const Nested nested(*this, false);
  const bool preceded_block = std::exchange(precedes_block_, false);
  std::vector<Syntax> body = statements();
  precedes_block_ = preceded_block;
  expect_closing("}", opening);
  return finish(SyntaxKind::kBlock, opening.span, std::move(body));
}

Syntax Parser::statement() {
  if (std::optional<Syntax> result = keyword_statement()) return std::move(*result);
  Syntax target = expression();
  const std::optional<Operator> op = assignment_operator(peek());
  if (!op) return target;
  advance();
  const Span start = target.span;
  Syntax result = node(SyntaxKind::kAssign, start, std::move(target), expression());
  result.op = *op;
  return result;
}

std::optional<Syntax> Parser::keyword_statement() {
  const Span start = peek().span;
  const Token& after = second();
  if (accept("let")) {
    Syntax names = patterns();
    expect("=", "after the name");
    return node(SyntaxKind::kLet, start, std::move(names), expression());
  }
  if (accept("for")) {
    Syntax names = patterns();
    expect("in", "after the loop's variable");
    Syntax sequence = expression_before_block();
    return node(SyntaxKind::kFor, start, std::move(names), std::move(sequence),
                block("to start the loop"));
  }
  if (after.kind == TokenKind::kWord && accept("fn")) {
    return node(SyntaxKind::kDefine, start,
                function(start, expect_name("the function's name").spelling));
  }
  if (accept("return")) {
    return ends_statement(peek()) ? node(SyntaxKind::kReturn, start)
                                  : node(SyntaxKind::kReturn, start, expression());
  }
  if (accept("param")) {
    const std::string_view name = expect_name("the parameter's name").spelling;
    expect("=", "and the parameter's default");
    Syntax result = node(SyntaxKind::kParam, start, expression());
    result.name = name;
    result.comment = comment_on_line(taken_end_);
    return result;
  }
  if (accept("mesh")) return mesh(start);
  if (accept("import")) return import(start);
  if (after.kind == TokenKind::kOpenQuote && accept("search"))
    return node(SyntaxKind::kSearch, start, file_name("a search"));
  if (after.kind == TokenKind::kWord && !is_reserved(after.spelling) && accept("dim"))
    return dimensions(start);

  if (ends_statement(after) && accept("break")) return node(SyntaxKind::kBreak, start);
  if (ends_statement(after) && accept("continue")) return node(SyntaxKind::kContinue, start);
  if (!ends_statement(after) && !assignment_operator(after) && after.spelling != "." &&
      accept("while")) {
    Syntax condition = expression_before_block();
    return node(SyntaxKind::kWhile, start, std::move(condition), block("to start the loop"));
  }
  return std::nullopt;
}

Syntax Parser::pattern() {
  if (!is_at("[") && !is_at("(")) {
    const Token& name = expect_name("a name");
    return finish(SyntaxKind::kName, name.span, {}, name.spelling);
  }
  const Token& opening = advance();
  const auto read = [&](std::vector<Syntax>& items) { items.push_back(pattern()); };
  return finish(SyntaxKind::kList, opening.span,
                delimited(opening, opening.spelling == "[" ? "]" : ")", read));
}

Syntax Parser::patterns() {
  std::vector<Syntax> items;
  do {
    items.push_back(pattern());
  } while (accept(","));
  if (items.size() == 1) return std::move(items[0]);
  const Span start = items[0].span;
  return finish(SyntaxKind::kList, start, std::move(items));
}

Syntax Parser::mesh(Span start) {
  std::vector<Syntax> axes;
  do {
    while (!axes.empty() && peek().kind == TokenKind::kNewline) advance();
    const Token& name = expect_name("an axis, as in `mesh tp = 8, dp = auto`");
    expect("=", "and the axis's size");
    std::vector<Syntax> size;
    if (!accept("auto")) size.push_back(expression());
    axes.push_back(finish(SyntaxKind::kNamed, name.span, std::move(size), name.spelling));
    axes.back().comment = comment_on_line(taken_end_);
  } while (accept(","));
  return finish(SyntaxKind::kMesh, start, std::move(axes));
}

Syntax Parser::dimensions(Span start) {
  std::vector<Syntax> all;
  do {
    while (peek().kind == TokenKind::kNewline) advance();
    const Token& name = expect_name("a dimension, as in `dim hidden = 4096`");
    expect("=", "and the dimension's size");
    all.push_back(node(SyntaxKind::kParam, name.span, expression()));
    all.back().name = name.spelling;
    all.back().comment = comment_on_line(taken_end_);
  } while (accept(","));
  return finish(SyntaxKind::kDimensions, start, std::move(all));
}

Syntax Parser::file_name(std::string_view statement) {
  Syntax path = peek().kind == TokenKind::kOpenQuote ? string() : word();
  if (path.kind == SyntaxKind::kName) path.literal = make_string(path.name);
  if (!path.literal.is(Kind::kString)) {
    fail_at(source_, path.span, code::kSyntax,
            fmt::format("{} names its file with a plain string", statement));
  }
  return path;
}

Syntax Parser::import(Span start) {
  Syntax path = file_name("an import");
  const std::string_view alias = accept("as") ? expect_name("a name for the import").spelling : "";
  std::vector<Syntax> parts;
  parts.push_back(std::move(path));
  if (is_at("(")) {
    if (alias.empty())
      fail_expected("`as` and the part's name", "as in `import \"gpt2\" as actor(tp = 2)`");
    const Token& opening = advance();
    const auto read = [&](std::vector<Syntax>& items) {
      const Token& name = expect_name("a parameter's name, as in `tp = 2`");
      expect("=", "and the parameter's default");
      std::vector<Syntax> value;
      if (!accept("auto")) value.push_back(expression());
      items.push_back(finish(SyntaxKind::kNamed, name.span, std::move(value), name.spelling));
    };
    parts.push_back(finish(SyntaxKind::kList, opening.span, delimited(opening, ")", read)));
  }
  return finish(SyntaxKind::kImport, start, std::move(parts), alias);
}

std::string Parser::comment_on_line(std::uint32_t offset) const {
  const auto comment = std::ranges::lower_bound(input_.comments, offset, {}, &Span::start);
  if (comment == input_.comments.end() || source_.text.find('\n', offset) < comment->start)
    return {};
  return trimmed(text_at(source_, *comment));
}

// Returns the first block of comment lines that have no code on them.
std::string Parser::first_comment() const {
  const std::string_view text = source_.text;
  std::string result;
  std::size_t previous_end = 0;
  for (const Span comment : input_.comments) {
    const std::size_t line_start = text.rfind('\n', comment.start - 1) + 1;
    const bool is_alone = text.find_first_not_of(" \t", line_start) == comment.start - 1;
    if (!result.empty() && (!is_alone || line_start != previous_end + 1)) break;
    if (!is_alone || text.substr(comment.start).starts_with('!')) continue;
    result += (result.empty() ? "" : "\n") + trimmed(text_at(source_, comment));
    previous_end = comment.end;
  }
  return result;
}

Syntax parse_file(const Source& source, Diagnostics& warnings) {
  try {
    return Parser(source, warnings).file();
  } catch (Error& error) {
    Diagnostic& fault = error.diagnostic();
    const std::string_view habit = fault.location ? habit_of_comment(*fault.location) : "";
    // After a `//` that may well divide, a hint that is already there is the better guess.
    if (!habit.empty() && (fault.hint.empty() || !habit.starts_with("`//`"))) fault.hint = habit;
    throw;
  }
}

Syntax parse_expression(const Source& source) {
  Diagnostics warnings;
  Syntax result = Parser(source, warnings).lone_expression();
  if (!warnings.empty()) throw Error(code::kSyntax, warnings[0].message, warnings[0].hint);
  return result;
}

}  // namespace etforge::language
