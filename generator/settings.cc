#include "etforge/generator/settings.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/generator/operators.h"
#include "etforge/generator/syntax.h"

namespace etforge::language {
namespace {

Value evaluate(const Syntax& syntax) {
  std::vector<Value> parts;
  parts.reserve(syntax.children.size());
  for (const Syntax& child : syntax.children) parts.push_back(evaluate(child));
  const bool on_numbers = std::ranges::all_of(parts, &Value::is_number);
  if (syntax.kind == SyntaxKind::kLiteral) return syntax.literal;
  if (syntax.kind == SyntaxKind::kName)
    return syntax.name == "none" ? Value::none() : make_string(syntax.name);
  if (syntax.kind == SyntaxKind::kList) return make_list(std::move(parts));
  if (syntax.kind == SyntaxKind::kRecord) return make_record(parts);
  if (syntax.kind == SyntaxKind::kNegate && on_numbers) return negate(parts[0]);
  if (syntax.kind == SyntaxKind::kBinary && on_numbers) {
    if (syntax.op <= Operator::kPower) return calculate(syntax.op, parts[0], parts[1]);
    if (syntax.op == Operator::kRange) return make_range(parts[0], parts[1]);
  }
  throw Error(code::kSyntax, "only literals and arithmetic on them can be set");
}

Value parse_value(std::string_view text) {
  return evaluate(parse_expression({"--set", std::string(text)}));
}

Value parse_like(std::string_view text, const Value& fallback) {
  const bool is_quoted = text.starts_with('"') || text.starts_with('\'');
  if (fallback.is(Kind::kString) && !is_quoted) return make_string(text);
  if (fallback.is_sequence() && !text.starts_with('[') &&
      text.find("..") == std::string_view::npos) {
    return parse_value(fmt::format("[{}]", text));
  }
  try {
    return parse_value(text);
  } catch (const Error&) {
    if (!fallback.is(Kind::kNone)) throw;
    return make_string(text);  // Any kind will do, and so a word such as 1f1b.
  }
}

}  // namespace

Value parse_setting(std::string_view name, std::string_view text, const Value& fallback) {
  const auto refusal = [&](std::string_view why, std::string hint = {}) {
    return Error(code::kBadSetting, fmt::format("--set {}={}: {}", name, text, why),
                 std::move(hint));
  };
  Value value;
  try {
    value = parse_like(text, fallback);
  } catch (const Error& error) {
    throw refusal(error.what(), error.diagnostic().hint);
  }
  if (fallback.is(Kind::kNone) || (fallback.is_sequence() && value.is_sequence())) return value;

  if (value.is_number() && value.measure() == measures::kPlain && takes_plain(fallback.measure())) {
    return std::move(value).with_measure(fallback.measure());
  }
  // A default written without a unit may still be a size.
  if (fallback.is_number() && fallback.measure() == measures::kPlain &&
      takes_plain(value.measure()))
    return value;
  if (describe_kind(value) != describe_kind(fallback)) {
    throw refusal(
        fmt::format("`{}` takes {}, such as {}", name, describe_kind(fallback), to_text(fallback)));
  }
  return value;
}

}  // namespace etforge::language
