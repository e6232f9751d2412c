#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "etforge/generator/values/value.h"

// Arithmetic on numbers with units. Integers and quotients are exact; only a float makes a float.
// Everything throws Error, without a location.
namespace etforge::language {

enum class Operator : std::uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kIn,
  kRange,
  kSplit,
  kAssign,  // Plain `=`, where an assignment may also be `+=` and the like.
};

std::string_view symbol_of(Operator op);
constexpr bool is_comparison(Operator op) {
  return op >= Operator::kEqual && op <= Operator::kGreaterEqual;
}

constexpr bool holds(Operator comparison, std::partial_ordering order) {
  switch (comparison) {
    case Operator::kEqual:
      return std::is_eq(order);
    case Operator::kNotEqual:
      return std::is_neq(order);
    case Operator::kLess:
      return std::is_lt(order);
    case Operator::kLessEqual:
      return std::is_lteq(order);
    case Operator::kGreater:
      return std::is_gt(order);
    default:
      return std::is_gteq(order);
  }
}

// Whether a number without a unit is accepted for this measure.
constexpr bool takes_plain(Measure measure) {
  return measure == measures::kBytes || measure == measures::kFlops;
}

// Rounds down, as Python does.
template <typename Integer>
constexpr Integer floor_divide(Integer a, Integer b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

// std::gcd() takes no integers this wide.
constexpr Total common_factor(Total a, Total b) {
  while (b != 0) a = std::exchange(b, a % b);
  return a;
}

// `digits` is a literal without its unit or underscores, such as "1.5e3".
Value parse_number(std::string_view digits, const std::optional<Unit>& unit);

// `op` is one of kAdd to kPower.
Value calculate(Operator op, const Value& a, const Value& b);
std::partial_ordering compare_numbers(const Value& a, const Value& b);

enum class Rounding : std::uint8_t { kDown, kUp, kNearest };
// Rounds to an integer of the same measure.
Value round_number(const Value& number, Rounding rounding);
double to_double(const Value& number);

// These check the kind and the unit too. `what` names the value in messages.
std::int64_t to_whole(const Value& value, std::string_view what, Measure measure = {});
std::int64_t to_whole_between(const Value& value, std::string_view what, std::int64_t lowest,
                              std::int64_t highest);
Bytes to_bytes(const Value& value, std::string_view what);
Flops to_flops(const Value& value, std::string_view what);
Nanoseconds to_time(const Value& value, std::string_view what);
[[noreturn]] void refuse_negative(const Value& number, std::string_view what);

// "3", "2.5", "64 MiB": a literal with the same value, as far as decimals allow.
std::string format_number(const Value& number);

}  // namespace etforge::language
