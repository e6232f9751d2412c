#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "etforge/base/limits.h"
#include "etforge/generator/number.h"

// What the operators do with values that are the same on every rank of a class. Everything throws
// Error, without a location.
namespace etforge::language {

// The work that one rank's evaluation may still do.
class Budget {
 public:
  explicit Budget(const Limits& limits)
      : limits_(limits),
        steps_left_(
            static_cast<std::int64_t>(std::min<std::uint64_t>(limits.max_steps, INT64_MAX))) {}

  const Limits& limits() const { return limits_; }
  void spend(std::int64_t steps) {
    steps_left_ -= steps;
    if (steps_left_ < 0) run_out();
  }
  // Refuses at once a loop that could only end by running out.
  void foresee_loop(std::int64_t rounds) const;
  // Before making a list or a string. Memory is paid for in steps, which so bound it too.
  void allot_items(Total count);
  void allot_text(Total bytes);

 private:
  [[noreturn]] void run_out() const;

  const Limits& limits_;
  std::int64_t steps_left_;
};

// Changes `left` into `left op right`, in place if it is a list or string that nothing shares.
void apply(Operator op, Value& left, const Value& right, Budget& budget);
Value negate(const Value& value);
bool are_equal(const Value& a, const Value& b, Budget& budget);
// Of numbers, strings, and lists of those.
std::partial_ordering compare(const Value& a, const Value& b, Budget& budget);
bool to_condition(const Value& value, std::string_view what = "a condition");

Value make_range(const Value& first, const Value& end, std::int64_t step = 1);
// From key, value, key, value, ...
Value make_record(std::span<Value> parts);
// A list's or range's items. `what` names the value in messages.
std::vector<Value> items_of(const Value& sequence, std::string_view what, Budget& budget);

// owner[key], where the key is a position (negative from the end), a range or a field's name.
Value get_item(const Value& owner, const Value& key, Budget& budget);
// The same place, to be changed. A record gets the field if `creates`.
Value& place_of(Value& owner, const Value& key, bool creates);

// As a string shows it between braces.
std::string to_text(const Value& value);
const std::string& to_string_value(const Value& value, std::string_view what);

}  // namespace etforge::language
