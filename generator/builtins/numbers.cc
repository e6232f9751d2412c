#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "etforge/base/hash.h"
#include "etforge/generator/vm/interpreter.h"

namespace etforge::language {
namespace {

Value number(const Value& value, std::string_view function) {
  if (!value.is_number())
    wrong_type(fmt::format("the argument of {}()", function), "a number", value);
  return value;
}

// Applies a real function such as log or sqrt. The argument must have no unit.
Value apply_real(const Value& value, std::string_view name, double (*function)(double)) {
  if (number(value, name).measure() != measures::kPlain) {
    throw Error(code::kWrongUnit,
                fmt::format("{}() takes a plain number, not {}", name, describe_kind(value)),
                "divide it by its unit first, as in `size / 1 B`");
  }
  const double result = function(to_double(value));
  if (!std::isfinite(result))
    throw Error(code::kArithmetic, fmt::format("{}({}) has no value", name, format_number(value)));
  return Value::real(result);
}

// Returns the arguments, or the items of the only argument if it is a list or a range.
std::vector<Value> operands_of(Interpreter& interpreter, Arguments arguments) {
  if (arguments.size() == 1 && arguments[0].is_sequence())
    return items_of(arguments[0], "", interpreter.budget());
  return {arguments.begin(), arguments.end()};
}

template <Operator Better>
Value extreme(Interpreter& interpreter, Arguments arguments) {
  const std::vector<Value> operands = operands_of(interpreter, arguments);
  if (operands.empty()) throw Error(code::kBadCall, "min() and max() need at least one value");
  const Value* best = operands.data();
  for (const Value& operand : operands) {
    if (holds(Better, compare(operand, *best, interpreter.budget()))) best = &operand;
  }
  return *best;
}

template <Operator Combine, int Neutral>
Value accumulate(Interpreter& interpreter, Arguments arguments) {
  Value total = arguments[1];
  for (const Value& item : items_of(arguments[0], "`items`", interpreter.budget())) {
    if (total.is_set()) {
      apply(Combine, total, item, interpreter.budget());
    } else {
      total = item;
    }
  }
  return total.is_set() ? total : Value::integer(Neutral);
}

Value absolute(Interpreter& /*interpreter*/, Arguments arguments) {
  return to_double(number(arguments[0], "abs")) < 0 ? negate(arguments[0]) : arguments[0];
}

Value truncate(Interpreter& /*interpreter*/, Arguments arguments) {
  const Value& value = arguments[0];
  if (value.is(Kind::kBool)) return Value::integer(value.as_bool() ? 1 : 0);
  return round_number(number(value, "int"),
                      to_double(number(value, "int")) < 0 ? Rounding::kUp : Rounding::kDown);
}

Value log2_of(Interpreter& /*interpreter*/, Arguments arguments) {
  const Value& value = arguments[0];
  Value result = apply_real(value, "log2", std::log2);
  const auto bits = static_cast<std::uint64_t>(value.as_int());
  return value.is(Kind::kInt) && std::has_single_bit(bits) ? Value::integer(std::countr_zero(bits))
                                                           : result;
}

Value divisors(Interpreter& interpreter, Arguments arguments) {
  const std::int64_t whole = to_whole_between(arguments[0], "`n`", 1, INT32_MAX);
  std::vector<Value> found;
  for (std::int64_t i = 1; i * i <= whole; ++i) {
    interpreter.budget().spend(1);
    if (whole % i == 0) found.push_back(Value::integer(i));
  }
  for (std::size_t i = found.size(); i-- > 0;) {
    if (const std::int64_t other = whole / found[i].as_int(); other != found[i].as_int())
      found.push_back(Value::integer(other));
  }
  return make_list(std::move(found));
}

Value dot(Interpreter& interpreter, Arguments arguments) {
  for (const Value& list : arguments) {
    if (!list.is_sequence()) wrong_type("an argument of dot()", "a list", list);
  }
  const std::int64_t count = length_of(arguments[0]);
  if (count != length_of(arguments[1]))
    throw Error(code::kBadCall, "dot() needs two lists of the same length");
  interpreter.budget().spend(count);
  Value total = Value::integer(0);
  for (std::int64_t i = 0; i < count; ++i) {
    const Value term = calculate(Operator::kMultiply, number(item_of(arguments[0], i), "dot"),
                                 number(item_of(arguments[1], i), "dot"));
    total = i == 0 ? term : calculate(Operator::kAdd, total, term);
  }
  return total;
}

std::uint64_t mix_seed(std::uint64_t state, const Value& seed, Budget& budget) {
  if (seed.is(Kind::kInt)) return mix(state, static_cast<std::uint64_t>(seed.as_int()));
  const std::string text = to_text(seed);
  budget.allot_text(text.size());
  for (const char c : text) state = mix(state, static_cast<unsigned char>(c));
  return mix(state, 0);
}

// Returns a number in [0, 1) that depends only on the seeds.
Value random(Interpreter& interpreter, Arguments seeds) {
  if (seeds.empty()) {
    throw Error(code::kBadCall, "random() needs a seed",
                "any values will do, as in random(\"jitter\", rank, step)");
  }
  constexpr unsigned kFractionBits = 53;
  std::uint64_t bits = 0;
  for (const Value& seed : seeds) bits = mix_seed(bits, seed, interpreter.budget());
  return Value::real(std::ldexp(static_cast<double>(bits >> (64 - kFractionBits)),
                                -static_cast<int>(kFractionBits)));
}

}  // namespace

std::vector<Builtin> number_builtins() {
  return {
      {"min(...)", extreme<Operator::kLess>},
      {"max(...)", extreme<Operator::kGreater>},
      {"sum(items, start?)", accumulate<Operator::kAdd, 0>},
      {"product(items, start?)", accumulate<Operator::kMultiply, 1>},
      {"abs(x)", absolute},
      {"floor(x)",
       [](Interpreter&, Arguments a) {
         return round_number(number(a[0], "floor"), Rounding::kDown);
       }},
      {"ceil(x)",
       [](Interpreter&, Arguments a) { return round_number(number(a[0], "ceil"), Rounding::kUp); }},
      {"round(x)",
       [](Interpreter&, Arguments a) {
         return round_number(number(a[0], "round"), Rounding::kNearest);
       }},
      {"int(x)", truncate},
      {"log2(x)", log2_of},
      {"log(x)", [](Interpreter&, Arguments a) { return apply_real(a[0], "log", std::log); }},
      {"exp(x)", [](Interpreter&, Arguments a) { return apply_real(a[0], "exp", std::exp); }},
      {"sqrt(x)", [](Interpreter&, Arguments a) { return apply_real(a[0], "sqrt", std::sqrt); }},
      {"gcd(a, b)",
       [](Interpreter&, Arguments a) {
         return Value::integer(std::gcd(to_whole_between(a[0], "`a`", -INT64_MAX, INT64_MAX),
                                        to_whole_between(a[1], "`b`", -INT64_MAX, INT64_MAX)));
       }},
      {"divisors(n)", divisors},
      {"dot(a, b)", dot},
      {"random(...)", random},
  };
}

}  // namespace etforge::language
