#pragma once

#include <span>
#include <string>
#include <vector>

#include "etforge/generator/values/budget.h"
#include "etforge/generator/values/number.h"

// What the operators do with values that are the same on every rank of a class. Everything throws
// Error, without a location.
namespace etforge::language {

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

// Evaluates `object[key]`. The key is an index (negative from the end), a list or range of those,
// or a field's name.
Value get_item(const Value& object, const Value& key, Budget& budget);
// Returns a writable reference to `object[key]`. With `creates`, a missing record field is added.
Value& place_of(Value& object, const Value& key, bool creates, Budget& budget);
// Null if the record has no such field.
Value* find_field(Record& record, const Value& key, Budget& budget);

// Formats a value as string interpolation does.
std::string to_text(const Value& value);
const std::string& to_string_value(const Value& value, std::string_view what);

}  // namespace etforge::language
