#include "etforge/generator/values/number.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"

namespace etforge::language {
namespace {

using Wide = __int128_t;
using measures::kPlain;

constexpr double kTwoTo63 = 0x1p63;

bool fits(Wide value) { return value == static_cast<std::int64_t>(value); }

struct Quotient {
  Wide top;
  Wide bottom = 1;
};

Quotient fraction_of(const Value& exact) {
  if (exact.is(Kind::kInt)) return {exact.as_int()};
  return {exact.as<Ratio>().numerator, exact.as<Ratio>().denominator};
}

// Empty on overflow. A fraction whose terms are too large to keep becomes a float.
std::optional<Value> reduce(Quotient f, Measure measure, Ratio::Division origin) {
  if (f.bottom == 1 && fits(f.top))
    return Value::integer(static_cast<std::int64_t>(f.top), measure);
  if (f.bottom < 0) f = {-f.top, -f.bottom};
  const auto divisor = static_cast<Wide>(common_factor(f.bottom, f.top < 0 ? -f.top : f.top));
  f = {f.top / divisor, f.bottom / divisor};
  if (!fits(f.top / f.bottom)) return std::nullopt;
  if (f.bottom == 1) return Value::integer(static_cast<std::int64_t>(f.top), measure);
  if (!fits(f.top) || !fits(f.bottom)) {
    return Value::real(static_cast<double>(f.top) / static_cast<double>(f.bottom), measure);
  }
  return Value::make<Ratio>(f.top, f.bottom, origin).with_measure(measure);
}

std::string show(Operator op, const Value& a, const Value& b) {
  return fmt::format("{} {} {}", format_number(a), symbol_of(op), format_number(b));
}

[[noreturn]] void overflow(const std::string& what) {
  throw Error(code::kArithmetic, what + " overflows",
              "integers have 64 bits; divide before you multiply");
}

// The measure of a sum, or the one in which two numbers are compared.
Measure common_measure(const Value& a, const Value& b, std::string_view verb) {
  if (a.measure() == b.measure() || (b.measure() == kPlain && takes_plain(a.measure())))
    return a.measure();
  if (a.measure() == kPlain && takes_plain(b.measure())) return b.measure();
  const bool lacks_unit = a.measure() == kPlain || b.measure() == kPlain;
  throw Error(code::kWrongUnit,
              fmt::format("cannot {} {} ({}) and {} ({})", verb, describe(a.measure()),
                          format_number(a), describe(b.measure()), format_number(b)),
              lacks_unit ? "give the number a unit, as in `5 us`" : "");
}

// a * b^power
Measure combine(Measure a, Measure b, std::int64_t power) {
  const auto exponent = [&](std::int8_t ours, std::int8_t theirs) {
    constexpr int kLargest = 100;
    const Wide sum = ours + Wide{theirs} * power;
    if (sum > kLargest || sum < -kLargest)
      throw Error(code::kWrongUnit, "a unit's exponent is too large");
    return static_cast<std::int8_t>(sum);
  };
  return {exponent(a.bytes, b.bytes), exponent(a.time, b.time), exponent(a.flops, b.flops)};
}

Measure result_measure(Operator op, const Value& a, const Value& b) {
  switch (op) {
    case Operator::kAdd:
      return common_measure(a, b, "add");
    case Operator::kSubtract:
      return common_measure(a, b, "subtract");
    case Operator::kModulo:
      return common_measure(a, b, "take the remainder of");
    case Operator::kMultiply:
      return combine(a.measure(), b.measure(), 1);
    case Operator::kPower:
      if (b.measure() != kPlain) throw Error(code::kWrongUnit, "an exponent cannot have a unit");
      return a.measure() == kPlain
                 ? kPlain
                 : combine(kPlain, a.measure(), to_whole(b, "the exponent of a unit"));
    default:
      return combine(a.measure(), b.measure(), -1);
  }
}

double calculate_floats(Operator op, double x, double y) {
  switch (op) {
    case Operator::kAdd:
      return x + y;
    case Operator::kSubtract:
      return x - y;
    case Operator::kMultiply:
      return x * y;
    case Operator::kDivide:
      return x / y;
    case Operator::kFloorDivide:
      return std::floor(x / y);
    case Operator::kModulo:
      return x - y * std::floor(x / y);
    default:
      return std::pow(x, y);
  }
}

// Empty if the terms pass 64 bits.
std::optional<Quotient> power_of(Quotient base, std::int64_t exponent) {
  if (exponent < 0) std::swap(base.top, base.bottom);
  Quotient result{1};
  for (Wide left = exponent < 0 ? -Wide{exponent} : exponent; left > 0; left /= 2) {
    if (!fits(base.top) || !fits(base.bottom)) return std::nullopt;
    if (left % 2 == 1) result = {result.top * base.top, result.bottom * base.bottom};
    if (!fits(result.top) || !fits(result.bottom)) return std::nullopt;
    base = {base.top * base.top, base.bottom * base.bottom};
  }
  return result;
}

Quotient calculate_fractions(Operator op, Quotient x, Quotient y) {
  const Wide left = x.top * y.bottom;
  const Wide right = y.top * x.bottom;
  switch (op) {
    case Operator::kAdd:
      return {left + right, x.bottom * y.bottom};
    case Operator::kSubtract:
      return {left - right, x.bottom * y.bottom};
    case Operator::kMultiply:
      return {x.top * y.top, x.bottom * y.bottom};
    case Operator::kDivide:
      return {left, right};
    case Operator::kFloorDivide:
      return {floor_divide(left, right)};
    default:
      return {left - right * floor_divide(left, right), x.bottom * y.bottom};
  }
}

Ratio::Division origin_of(Operator op, const Value& a, const Value& b) {
  if (a.is(Kind::kRatio)) return a.as<Ratio>().origin;
  if (b.is(Kind::kRatio)) return b.as<Ratio>().origin;
  return op == Operator::kDivide ? Ratio::Division(a.as_int(), b.as_int()) : Ratio::Division();
}

void check_unit(const Value& value, std::string_view what, Measure measure) {
  if (!value.is_number())
    wrong_type(what, measure == kPlain ? "a number" : describe(measure), value);
  if (value.measure() == measure || (value.measure() == kPlain && takes_plain(measure))) return;
  throw Error(code::kWrongUnit,
              fmt::format("{} must be {}, but it is {} ({})", what, describe(measure),
                          describe(value.measure()), format_number(value)),
              value.measure() == kPlain ? "give the number a unit, as in `5 us`" : "");
}

std::uint64_t not_negative(std::int64_t number, const Value& value, std::string_view what) {
  if (number < 0) refuse_negative(value, what);
  return static_cast<std::uint64_t>(number);
}

std::string format_with_unit(const Value& number) {
  // The largest unit that leaves a whole number, or else the smallest.
  std::string best;
  Unit best_unit;
  for (const std::string& name : unit_names()) {
    for (const std::string& candidate : {name, name + "/s"}) {
      const std::optional<Unit> unit = find_unit(candidate);
      if (!unit || unit->measure != number.measure() || name.ends_with('b')) continue;
      const Quotient f = number.is(Kind::kFloat) ? Quotient{0} : fraction_of(number);
      const bool divides =
          f.top != 0 && f.top * unit->denominator % (f.bottom * unit->numerator) == 0;
      if (best.empty() || (divides && unit->numerator > best_unit.numerator)) {
        best = candidate;
        best_unit = *unit;
      }
    }
  }
  if (best.empty()) return fmt::format("{}", to_double(number));
  const Value scale = *reduce({best_unit.numerator, best_unit.denominator}, number.measure(), {});
  if (std::abs(to_double(number) / to_double(scale)) >= kTwoTo63 / 2 && best_unit.denominator > 1) {
    return fmt::format("{} {}", to_double(number) / to_double(scale), best);
  }
  return fmt::format("{} {}", format_number(calculate(Operator::kDivide, number, scale)), best);
}

bool is_ready_as(const Value& value, Measure measure) {
  return value.is(Kind::kInt) && value.as_int() >= 0 &&
         (value.measure() == measure || value.measure() == kPlain);
}

}  // namespace

std::string_view symbol_of(Operator op) {
  static constexpr auto kSymbols =
      std::to_array<std::string_view>({"+", "-", "*", "/", "//", "%", "**", "==", "!=", "<",
                                       "<=", ">", ">=", "in", "..", "@", "="});
  return kSymbols.at(static_cast<std::size_t>(op));
}

Value parse_number(std::string_view digits, const std::optional<Unit>& unit) {
  const Unit scale = unit.value_or(Unit{});
  const std::optional<double> rounded = parse_double(digits);
  if (!rounded) overflow(std::string(digits));
  const bool is_integer = digits.find_first_of(".eE") == std::string_view::npos;
  if (!unit && !is_integer) return Value::real(*rounded);

  // With a unit, decimals are exact: 1.1 GB is a whole number of bytes.
  const std::size_t exponent_at = std::min(digits.find_first_of("eE"), digits.size());
  std::string mantissa(digits.substr(0, exponent_at));
  std::string_view exponent_text = digits.substr(std::min(exponent_at + 1, digits.size()));
  if (exponent_text.starts_with('+')) exponent_text.remove_prefix(1);
  double exponent = parse_double(exponent_text).value_or(0);
  if (const std::size_t point = mantissa.find('.'); point != std::string::npos) {
    mantissa.erase(point, 1);
    exponent -= static_cast<double>(mantissa.size() - point);
  }
  const std::optional<std::uint64_t> whole = parse_unsigned(mantissa);
  constexpr double kMostDigits = 18;
  std::optional<Value> value;
  if (whole && std::abs(exponent) <= kMostDigits) {
    const Quotient shift = *power_of({10}, static_cast<std::int64_t>(exponent));
    Wide top = Wide{*whole} * scale.numerator;
    if (!__builtin_mul_overflow(top, shift.top, &top))
      value = reduce({top, shift.bottom * scale.denominator}, scale.measure, {});
  } else if (!is_integer) {
    value = Value::real(
        *rounded * static_cast<double>(scale.numerator) / static_cast<double>(scale.denominator),
        scale.measure);
  }
  if (!value || !std::isfinite(to_double(*value))) overflow("this number");
  return *value;
}

Value calculate(Operator op, const Value& a, const Value& b) {
  const Measure measure = result_measure(op, a, b);
  const bool divides =
      op == Operator::kDivide || op == Operator::kFloorDivide || op == Operator::kModulo;
  if ((divides && to_double(b) == 0) ||
      (op == Operator::kPower && to_double(a) == 0 && to_double(b) < 0)) {
    throw Error(code::kArithmetic, show(op, a, b) + " divides by zero");
  }
  if (!a.is(Kind::kFloat) && !b.is(Kind::kFloat) && (op != Operator::kPower || b.is(Kind::kInt))) {
    const std::optional<Quotient> exact =
        op == Operator::kPower ? power_of(fraction_of(a), b.as_int())
                               : calculate_fractions(op, fraction_of(a), fraction_of(b));
    if (exact) {
      if (std::optional<Value> result = reduce(*exact, measure, origin_of(op, a, b)))
        return std::move(*result);
    }
    if (exact || (a.is(Kind::kInt) && b.as_int() > 0)) overflow(show(op, a, b));
  }
  const double result = calculate_floats(op, to_double(a), to_double(b));
  if (std::isnan(result)) throw Error(code::kArithmetic, show(op, a, b) + " is not a real number");
  if (std::isinf(result)) overflow(show(op, a, b));
  return Value::real(result, measure);
}

std::partial_ordering compare_numbers(const Value& a, const Value& b) {
  common_measure(a, b, "compare");
  if (a.is(Kind::kFloat) || b.is(Kind::kFloat)) return to_double(a) <=> to_double(b);
  const Quotient x = fraction_of(a);
  const Quotient y = fraction_of(b);
  return x.top * y.bottom <=> y.top * x.bottom;
}

Value round_number(const Value& number, Rounding rounding) {
  if (number.is(Kind::kFloat)) {
    const double x = number.as_float();
    double whole = std::floor(x);
    if (rounding == Rounding::kUp ? x > whole : rounding == Rounding::kNearest && x - whole >= 0.5)
      ++whole;
    if (std::abs(whole) >= kTwoTo63) overflow(format_number(number));
    return Value::integer(static_cast<std::int64_t>(whole), number.measure());
  }
  Quotient f = fraction_of(number);
  if (rounding == Rounding::kUp) f.top += f.bottom - 1;
  if (rounding == Rounding::kNearest) f = {2 * f.top + f.bottom, 2 * f.bottom};
  return Value::integer(static_cast<std::int64_t>(floor_divide(f.top, f.bottom)), number.measure());
}

double to_double(const Value& number) {
  if (number.is(Kind::kFloat)) return number.as_float();
  if (number.is(Kind::kInt)) return static_cast<double>(number.as_int());
  return static_cast<double>(number.as<Ratio>().numerator) /
         static_cast<double>(number.as<Ratio>().denominator);
}

std::int64_t to_whole(const Value& value, std::string_view what, Measure measure) {
  if (value.is(Kind::kInt) && value.measure() == measure) return value.as_int();
  check_unit(value, what, measure);
  if (value.is(Kind::kInt)) return value.as_int();
  std::string cause;
  if (value.is(Kind::kFloat)) {
    // Tolerate the rounding error in a product such as 0.1 * 30.
    constexpr double kSlack = 4 * std::numeric_limits<double>::epsilon();
    const std::int64_t nearest = round_number(value, Rounding::kNearest).as_int();
    if (std::abs(static_cast<double>(nearest) - value.as_float()) <=
        kSlack * std::abs(value.as_float()))
      return nearest;
  } else if (const auto [top, bottom] = value.as<Ratio>().origin; bottom != 0) {
    cause = fmt::format(", since {} / {} leaves a remainder", top, bottom);
  }
  throw Error(code::kNotWhole,
              fmt::format("{} must be whole, but it is {}{}", what, format_number(value), cause),
              "to round, use `//`, floor() or ceil()");
}

std::int64_t to_whole_between(const Value& value, std::string_view what, std::int64_t lowest,
                              std::int64_t highest) {
  const std::int64_t number = to_whole(value, what);
  if (number >= lowest && number <= highest) return number;
  throw Error(code::kOutOfRange,
              fmt::format("{} must be from {} to {}, but it is {}", what, lowest, highest, number));
}

Bytes to_bytes(const Value& value, std::string_view what) {
  if (is_ready_as(value, measures::kBytes)) return value.as_int();
  return not_negative(to_whole(value, what, measures::kBytes), value, what);
}

Flops to_flops(const Value& value, std::string_view what) {
  if (is_ready_as(value, measures::kFlops)) return value.as_int();
  // A float is an estimate already, and part of one FLOP changes nothing.
  if (value.is(Kind::kFloat)) return to_flops(round_number(value, Rounding::kNearest), what);
  return not_negative(to_whole(value, what, measures::kFlops), value, what);
}

Nanoseconds to_time(const Value& value, std::string_view what) {
  check_unit(value, what, measures::kTime);
  const Nanoseconds time = round_number(value, Rounding::kNearest).as_int();
  if (not_negative(time, value, what) > kLongestDuration) {
    throw Error(code::kOutOfRange,
                fmt::format("{} is {}, which is over 100 days", what, format_number(value)));
  }
  return time;
}

void refuse_negative(const Value& number, std::string_view what) {
  throw Error(code::kOutOfRange,
              fmt::format("{} cannot be negative, but it is {}", what, format_number(number)));
}

std::string format_number(const Value& number) {
  if (number.measure() != kPlain) return format_with_unit(number);
  return number.is(Kind::kInt) ? std::to_string(number.as_int())
                               : fmt::format("{}", to_double(number));
}

}  // namespace etforge::language
