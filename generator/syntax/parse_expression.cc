// From loosest to tightest: or, and, not, comparisons, `..` and @, + -, * / // %, unary minus, **,
// calls.
#include <utility>

#include "etforge/generator/syntax/parser.h"

namespace etforge::language {
namespace {

constexpr int kTightestLevel = 2;

// The level at which `op` binds among `..`, sums and products; -1 for other operators.
int level_of(Operator op) {
  if (op == Operator::kRange || op == Operator::kSplit) return 0;
  if (op <= Operator::kSubtract) return 1;
  return op <= Operator::kModulo ? kTightestLevel : -1;
}

std::optional<Operator> operator_of(const Token& token) {
  if (token.kind > TokenKind::kSymbol || token.spelling.size() > 2) return std::nullopt;
  for (auto op = Operator::kAdd; op < Operator::kAssign; op = Operator(static_cast<int>(op) + 1)) {
    if (const std::string_view symbol = symbol_of(op);
        token.spelling[0] == symbol[0] && token.spelling == symbol)
      return op;
  }
  return std::nullopt;
}

Syntax literal(Span span, Value value) { return {.span = span, .literal = std::move(value)}; }

}  // namespace

Syntax Parser::expression() {
  const bool before = std::exchange(comma_separates_, false);
  Syntax result = logical(SyntaxKind::kOr);
  comma_separates_ = before;
  return result;
}

Syntax Parser::item() {
  const bool before = std::exchange(comma_separates_, true);
  Syntax result = logical(SyntaxKind::kOr);
  comma_separates_ = before;
  return result;
}

Syntax Parser::logical(SyntaxKind kind) {
  const bool is_or = kind == SyntaxKind::kOr;
  const auto operand = [&] { return is_or ? logical(SyntaxKind::kAnd) : negation(); };
  Syntax first = operand();
  const std::string_view keyword = is_or ? "or" : "and";
  if (!is_at(keyword)) return first;
  const Span start = first.span;
  std::vector<Syntax> operands;
  operands.push_back(std::move(first));
  while (accept(keyword)) operands.push_back(operand());
  return finish(kind, start, std::move(operands));
}

Syntax Parser::negation() {
  const Span start = peek().span;
  if (!accept("not")) return comparison();
  const Nested nested(*this, skips_newlines_);
  return node(SyntaxKind::kNot, start, negation());
}

Syntax Parser::binary(Operator op, Syntax left, Syntax right) {
  const Span start = left.span;
  Syntax result = node(SyntaxKind::kBinary, start, std::move(left), std::move(right));
  result.op = op;
  return result;
}

Syntax Parser::comparison() {
  const auto comparison_here = [&] {
    const std::optional<Operator> op = operator_of(peek());
    return op && (is_comparison(*op) || op == Operator::kIn) ? op : std::nullopt;
  };
  Syntax left = arithmetic(0);
  const Span start = left.span;
  const bool negated = second().spelling == "in" && accept("not");
  const std::optional<Operator> op = comparison_here();
  if (!op) return left;
  advance();
  Syntax result = binary(*op, std::move(left), arithmetic(0));
  if (comparison_here()) {
    fail_at(source_, peek().span, code::kSyntax, "comparisons cannot be chained",
            "write `a < b and b < c`");
  }
  return negated ? node(SyntaxKind::kNot, start, std::move(result)) : std::move(result);
}

Syntax Parser::arithmetic(int level) {
  const auto operand = [&] { return level == kTightestLevel ? unary() : arithmetic(level + 1); };
  Syntax first = operand();
  const Span start = first.span;
  std::vector<Syntax> links;
  for (auto op = operator_of(peek()); op && level_of(*op) == level; op = operator_of(peek())) {
    advance();
    links.push_back(node(SyntaxKind::kLink, start, operand()));
    links.back().op = *op;
  }
  if (links.empty()) return first;
  if (links.size() == 1)
    return binary(links[0].op, std::move(first), std::move(links[0].children[0]));
  links.insert(links.begin(), std::move(first));
  return finish(SyntaxKind::kChain, start, std::move(links));
}

Syntax Parser::unary() {
  const Span start = peek().span;
  if (accept("-")) {
    const Nested nested(*this, skips_newlines_);
    return node(SyntaxKind::kNegate, start, unary());
  }
  Syntax base = postfix();
  if (!accept("**")) return base;
  const Nested nested(*this, skips_newlines_);
  return binary(Operator::kPower, std::move(base), unary());
}

Syntax Parser::postfix() {
  Syntax result = primary();
  const Span start = result.span;
  while (true) {
    if (accept(".")) {
      if (peek().kind != TokenKind::kWord) fail_expected("a field's name");
      const std::string_view name = advance().spelling;
      result = node(SyntaxKind::kField, start, std::move(result));
      result.name = name;
    } else if (is_at("(")) {
      std::vector<Syntax> parts =
          delimited(advance(), ")", [&](auto& items) { items.push_back(argument()); });
      parts.insert(parts.begin(), std::move(result));
      result = finish(SyntaxKind::kCall, start, std::move(parts));
    } else if (is_at("[")) {
      const Token& opening = advance();
      const Nested nested(*this, true);
      Syntax index = expression();
      expect_closing("]", opening);
      result = node(SyntaxKind::kIndex, start, std::move(result), std::move(index));
    } else if (is_at("{") && takes_block(result)) {
      Syntax body = node(SyntaxKind::kFunction, peek().span, block(""));
      result = node(SyntaxKind::kCall, start, std::move(result), std::move(body));
    } else {
      return result;
    }
  }
}

// `name { ... }` passes the block as a function, except where the grammar expects a block next.
bool Parser::takes_block(const Syntax& callee) const {
  return !precedes_block_ &&
         (callee.kind == SyntaxKind::kName || callee.kind == SyntaxKind::kField);
}

Syntax Parser::expression_before_block() {
  const bool before = std::exchange(precedes_block_, true);
  Syntax result = expression();
  precedes_block_ = before;
  return result;
}

Syntax Parser::argument() {
  if (peek().kind != TokenKind::kWord || second().spelling != "=") return item();
  const Token& name = advance();
  advance();
  Syntax result = node(SyntaxKind::kNamed, name.span, expression());
  result.name = name.spelling;
  return result;
}

Syntax Parser::primary() {
  const Token& token = peek();
  if (token.kind == TokenKind::kNumber) return number();
  if (token.kind == TokenKind::kOpenQuote) return string();
  if (token.kind == TokenKind::kWord) return word();
  if (accept("[")) return list(token);
  if (accept("{")) return record(token);
  if (!accept("("))
    fail_expected("a value", token.spelling == "//" ? "a comment starts with `#`" : "");
  const Nested nested(*this, true);
  Syntax inner = expression();
  expect_closing(")", token);
  inner.span = {token.span.start, taken_end_};
  return inner;
}

Syntax Parser::word() {
  const Span start = peek().span;
  if (is_at("true") || is_at("false"))
    return literal(start, Value::boolean(advance().spelling == "true"));
  if (accept("fn")) return function(start, "");
  if (accept("if")) return conditional(start);
  if (accept("async")) {
    const Nested nested(*this, skips_newlines_);
    if (is_at("{")) return node(SyntaxKind::kAsync, start, block(""));
    Syntax stream = expression_before_block();
    return node(SyntaxKind::kAsync, start, std::move(stream), block("to start the async block"));
  }
  const std::string_view name = expect_name("a value").spelling;
  return finish(SyntaxKind::kName, start, {}, name);
}

Syntax Parser::string() {
  const Span start = advance().span;
  std::vector<Syntax> parts;
  bool is_plain = true;
  while (peek().kind != TokenKind::kCloseQuote) {
    const Token& token = advance();
    if (token.kind == TokenKind::kText) {
      parts.push_back(literal(token.span, token.value));
      continue;
    }
    is_plain = false;
    const Nested nested(*this, true);
    parts.push_back(expression());
    expect_closing("}", token);
  }
  advance();
  if (!is_plain) return finish(SyntaxKind::kString, start, std::move(parts));
  return literal({start.start, taken_end_}, parts.empty() ? make_string("") : parts[0].literal);
}

Syntax Parser::list(const Token& opening) {
  bool is_comprehension = false;
  std::vector<Syntax> parts = delimited(opening, "]", [&](std::vector<Syntax>& items) {
    items.push_back(item());
    if (items.size() > 1 || !is_at("for")) return;
    is_comprehension = true;
    comprehension_clauses(items);
    if (is_at(",")) fail_expected("`]`");
  });
  return finish(is_comprehension ? SyntaxKind::kComprehension : SyntaxKind::kList, opening.span,
                std::move(parts));
}

// Each `for` is a loop inside the one before.
void Parser::comprehension_clauses(std::vector<Syntax>& parts) {
  const Span start = peek().span;
  if (!accept("for")) return;
  const Nested nested(*this, true);
  Syntax names = patterns();
  expect("in", "after the variable");
  parts.push_back(node(SyntaxKind::kFor, start, std::move(names), expression()));
  while (accept("if")) parts.push_back(expression());
  comprehension_clauses(parts);
}

Syntax Parser::record(const Token& opening) {
  const auto field = [&](std::vector<Syntax>& items) {
    if (peek().kind == TokenKind::kOpenQuote) {
      items.push_back(string());
    } else if (peek().kind == TokenKind::kWord) {
      const Token& key = advance();
      items.push_back(literal(key.span, make_string(key.spelling)));
    } else {
      fail_expected("a field's name");
    }
    if (!accept(":")) expect("=", "or `:` after the field's name");
    items.push_back(expression());
  };
  return finish(SyntaxKind::kRecord, opening.span, delimited(opening, "}", field));
}

Syntax Parser::function(Span start, std::string_view name) {
  std::vector<Syntax> parts =
      delimited(expect("(", "and the function's parameters"), ")", [&](std::vector<Syntax>& items) {
        const Token& parameter = expect_name("a parameter's name");
        std::vector<Syntax> fallback;
        if (accept("=")) fallback.push_back(expression());
        items.push_back(
            finish(SyntaxKind::kNamed, parameter.span, std::move(fallback), parameter.spelling));
      });
  parts.push_back(block("to start the function's body"));
  return finish(SyntaxKind::kFunction, start, std::move(parts), name);
}

Syntax Parser::conditional(Span start) {
  const Nested nested(*this, skips_newlines_);
  std::vector<Syntax> parts;
  for (bool goes_on = true; goes_on;) {
    parts.push_back(expression_before_block());
    parts.push_back(block("after the condition"));
    // `else` may start the next line.
    std::size_t next = at_;
    while (input_.tokens[next].kind == TokenKind::kNewline) ++next;
    if (input_.tokens[next].spelling != "else") break;
    at_ = next + 1;
    goes_on = accept("if");
    if (!goes_on) parts.push_back(block("after `else`"));
  }
  return finish(SyntaxKind::kIf, start, std::move(parts));
}

}  // namespace etforge::language
