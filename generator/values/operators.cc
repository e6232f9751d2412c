#include "etforge/generator/values/operators.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "etforge/base/json.h"
#include "etforge/base/suggest.h"
#include "etforge/generator/values/rank_values.h"

namespace etforge::language {
namespace {

constexpr int kDeepestValue = 200;

int deeper(int depth) {
  if (depth >= kDeepestValue) {
    throw Error(code::kLimit,
                fmt::format("lists and records are nested more than {} deep", kDeepestValue));
  }
  return depth + 1;
}

[[noreturn]] void cannot_compare(const Value& a, const Value& b, std::string hint) {
  throw Error(code::kWrongType,
              fmt::format("cannot compare {} and {}", describe_kind(a), describe_kind(b)),
              std::move(hint));
}

std::strong_ordering order_of_texts(const Value& a, const Value& b, Budget& budget) {
  budget.scan_text(std::min(text_of(a).size(), text_of(b).size()));
  return text_of(a) <=> text_of(b);
}

bool equal(const Value& a, const Value& b, Budget& budget, int depth) {
  budget.spend(1);
  if (a.is_number() && b.is_number()) return std::is_eq(compare_numbers(a, b));
  if (a.is_sequence() && b.is_sequence()) {
    if (length_of(a) != length_of(b)) return false;
    for (std::int64_t i = 0; i < length_of(a); ++i) {
      if (!equal(item_of(a, i), item_of(b, i), budget, deeper(depth))) return false;
    }
    return true;
  }
  if (a.kind() != b.kind()) return false;
  if (a.is(Kind::kString)) return std::is_eq(order_of_texts(a, b, budget));
  if (a.is(Kind::kAxis)) return a.as<AxisValue>().group == b.as<AxisValue>().group;
  if (a.is(Kind::kPeer)) return a.as<PeerValue>().peer == b.as<PeerValue>().peer;
  if (a.is(Kind::kDim) || a.is(Kind::kTensor))
    return a.as<OpaqueObject>().equals(b.as<OpaqueObject>());
  if (!a.is(Kind::kRecord)) return a.is_identical(b);
  const auto& fields = a.as<Record>().fields;
  return fields.size() == b.as<Record>().fields.size() &&
         std::ranges::all_of(fields, [&](const Record::Field& field) {
           const Value* other = find_field(b.as<Record>(), field.key, budget);
           return other && equal(field.value, *other, budget, deeper(depth));
         });
}

std::partial_ordering order(const Value& a, const Value& b, Budget& budget, int depth) {
  budget.spend(1);
  if (a.is_number() && b.is_number()) return compare_numbers(a, b);
  if (a.is(Kind::kString) && b.is(Kind::kString)) return order_of_texts(a, b, budget);
  if (!a.is_sequence() || !b.is_sequence())
    cannot_compare(a, b, a.is(Kind::kAxis) || b.is(Kind::kAxis) ? kAxisHint : "");
  for (std::int64_t i = 0; i < std::min(length_of(a), length_of(b)); ++i) {
    const std::partial_ordering result = order(item_of(a, i), item_of(b, i), budget, deeper(depth));
    if (std::is_neq(result)) return result;
  }
  return length_of(a) <=> length_of(b);
}

bool contains(const Value& object, const Value& item, Budget& budget) {
  if (object.is(Kind::kRecord)) return find_field(object.as<Record>(), item, budget) != nullptr;
  if (object.is(Kind::kString)) {
    const std::string& sought = to_string_value(item, "what is looked for");
    budget.scan_text(text_of(object).size() * (1 + sought.size() / 32));
    return text_of(object).find(sought) != std::string::npos;
  }
  if (!object.is_sequence())
    wrong_type("what follows `in`", "a list, range, record or string", object);
  if (object.is(Kind::kRange) && item.is(Kind::kInt)) {
    const Range& range = object.as<Range>();
    const __int128_t distance = __int128_t{item.as_int()} - range.first;
    return distance % range.step == 0 && distance / range.step >= 0 &&
           distance / range.step < range.count;
  }
  if (object.is(Kind::kRange) && item.is(Kind::kString)) return false;
  for (std::int64_t i = 0; i < length_of(object); ++i) {
    if (are_equal(item_of(object, i), item, budget)) return true;
  }
  return false;
}

void concatenate(Value& left, const Value& right, Budget& budget) {
  if (left.is(Kind::kRange)) left = make_list(items_of(left, "", budget));
  const std::size_t before = left.as<List>().items.size();
  if (left.as<List>().references > 1) budget.allot_items(before);
  std::vector<Value> more = items_of(right, "", budget);
  if (before + more.size() > budget.limits().max_nodes) budget.allot_items(before + more.size());
  std::vector<Value>& items = left.own<List>().items;
  for (Value& item : more) items.push_back(std::move(item));
}

Value repeat(const Value& list, const Value& times, Budget& budget) {
  const std::vector<Value>& items = list.as<List>().items;
  const std::int64_t count =
      items.empty() ? 0 : std::max<std::int64_t>(to_whole(times, "a number of repeats"), 0);
  budget.allot_items(Total{items.size()} * count);
  std::vector<Value> result;
  for (std::int64_t i = 0; i < count; ++i) result.insert(result.end(), items.begin(), items.end());
  return make_list(std::move(result));
}

void apply_to_containers(Operator op, Value& left, const Value& right, Budget& budget) {
  const bool adds = op == Operator::kAdd;
  if (adds && left.is(Kind::kString) && right.is(Kind::kString)) {
    budget.allot_text(text_of(left).size() + text_of(right).size());
    left.own<String>().text += text_of(right);
  } else if (adds && left.is_sequence() && right.is_sequence()) {
    concatenate(left, right, budget);
  } else if (adds && left.is(Kind::kRecord) && right.is(Kind::kRecord)) {
    budget.allot_items(left.as<Record>().fields.size() + right.as<Record>().fields.size());
    for (const Record::Field& field : right.as<Record>().fields)
      place_of(left, field.key, true, budget) = field.value;
  } else if (op == Operator::kMultiply && (left.is(Kind::kList) || right.is(Kind::kList))) {
    left = left.is(Kind::kList) ? repeat(left, right, budget) : repeat(right, left, budget);
  } else {
    std::string hint;
    if (left.is(Kind::kString) || right.is(Kind::kString))
      hint = "put values into a string with \"{value}\"";
    if (left.is(Kind::kAxis) || right.is(Kind::kAxis))
      hint = std::string(kAxisHint) + ", and the peers `.next`, `.prev` and `.shift(k)`";
    if (adds && left.is(Kind::kList)) hint = "add one item with `+ [item]`";
    throw Error(code::kWrongType,
                fmt::format("`{}` does not apply to {} and {}", symbol_of(op), describe_kind(left),
                            describe_kind(right)),
                hint);
  }
}

std::int64_t position_in(const Value& sequence, const Value& key) {
  const std::int64_t index = to_whole(key, "an index");
  const std::int64_t length = length_of(sequence);
  if (index >= -length && index < length) return index < 0 ? index + length : index;
  throw Error(code::kOutOfRange,
              fmt::format("index {} is out of range for {}", index, count_of(length, "item")));
}

Value& field_of(Record& record, const Value& key, Budget& budget) {
  if (Value* value = find_field(record, key, budget)) return *value;
  const std::string& name = text_of(key);
  throw Error(code::kUnknownName, fmt::format("the record has no field `{}`", name),
              suggest_or_list(name, record.keys()));
}

void append_text(std::string& out, const Value& value, int depth) {
  constexpr std::size_t kLongestText = 1U << 24U;
  if (out.size() > kLongestText) throw Error(code::kLimit, "this value is too large to show");
  const char* separator = "";
  if (value.is_number()) {
    out += format_number(value);
  } else if (value.is(Kind::kString)) {
    out += depth == 0 ? text_of(value) : json_quote(text_of(value));
  } else if (value.is(Kind::kBool)) {
    out += value.as_bool() ? "true" : "false";
  } else if (value.is(Kind::kRange) && value.as<Range>().step == 1) {
    // A reversed range may end at the largest integer.
    const std::int64_t first = value.as<Range>().first;
    out += fmt::format("{}..{}", first, __int128_t{first} + length_of(value));
  } else if (value.is_sequence()) {
    out += '[';
    for (std::int64_t i = 0; i < length_of(value); ++i) {
      out += std::exchange(separator, ", ");
      append_text(out, item_of(value, i), deeper(depth));
    }
    out += ']';
  } else if (value.is(Kind::kDim) || value.is(Kind::kTensor)) {
    out += value.as<OpaqueObject>().printed(depth > 0);
  } else if (value.is(Kind::kRecord)) {
    out += '{';
    for (const Record::Field& field : value.as<Record>().fields) {
      out.append(std::exchange(separator, ", ")).append(text_of(field.key)).append(": ");
      append_text(out, field.value, deeper(depth));
    }
    out += '}';
  } else {
    out += value.is(Kind::kAxis) ? value.as<AxisValue>().name : describe_kind(value);
  }
}

}  // namespace

void apply(Operator op, Value& left, const Value& right, Budget& budget) {
  if (op == Operator::kEqual || op == Operator::kNotEqual) {
    left = Value::boolean(are_equal(left, right, budget) == (op == Operator::kEqual));
  } else if (is_comparison(op)) {
    left = Value::boolean(holds(op, compare(left, right, budget)));
  } else if (op == Operator::kIn) {
    left = Value::boolean(contains(right, left, budget));
  } else if (op == Operator::kRange) {
    left = make_range(left, right);
  } else if (left.is_number() && right.is_number()) {
    left = calculate(op, left, right);
  } else {
    apply_to_containers(op, left, right, budget);
  }
}

Value negate(const Value& value) {
  if (!value.is_number()) wrong_type("what follows `-`", "a number", value);
  return calculate(Operator::kMultiply, value, Value::integer(-1));
}

bool are_equal(const Value& a, const Value& b, Budget& budget) {
  // Values of different kinds are unequal, but comparing an axis or peer to a number is a mistake.
  const auto is_for_ranks = [](const Value& value) {
    return value.is(Kind::kAxis) || value.is(Kind::kPeer);
  };
  if ((is_for_ranks(a) && b.is_number()) || (a.is_number() && is_for_ranks(b)))
    cannot_compare(a, b, fmt::format("{}, and a peer a `.rank`", kAxisHint));
  return equal(a, b, budget, 0);
}

std::partial_ordering compare(const Value& a, const Value& b, Budget& budget) {
  return order(a, b, budget, 0);
}

bool to_condition(const Value& value, std::string_view what) {
  if (!value.is(Kind::kBool)) wrong_type(what, "true or false", value);
  return value.as_bool();
}

Value make_range(const Value& first, const Value& end, std::int64_t step) {
  const std::int64_t from = to_whole(first, "the start of a range");
  const __int128_t count =
      -floor_divide<__int128_t>(from - __int128_t{to_whole(end, "the end of a range")}, step);
  if (count > INT64_MAX) throw Error(code::kArithmetic, "the length of this range overflows");
  return Value::make<Range>(from, step, static_cast<std::int64_t>(std::max<__int128_t>(count, 0)));
}

Value make_record(std::span<Value> parts) {
  Value result = Value::make<Record>();
  auto& record = result.as<Record>();
  record.fields.reserve(parts.size() / 2);
  for (std::size_t i = 0; i < parts.size(); i += 2) {
    if (record.find(text_of(parts[i]))) {
      throw Error(code::kSyntax,
                  fmt::format("the record has two fields called `{}`", text_of(parts[i])));
    }
    record.fields.push_back({std::move(parts[i]), std::move(parts[i + 1])});
  }
  return result;
}

std::vector<Value> items_of(const Value& sequence, std::string_view what, Budget& budget) {
  if (!sequence.is_sequence()) wrong_type(what, "a list or a range", sequence);
  budget.allot_items(length_of(sequence));
  std::vector<Value> items;
  items.reserve(length_of(sequence));
  for (std::int64_t i = 0; i < length_of(sequence); ++i) items.push_back(item_of(sequence, i));
  return items;
}

Value get_item(const Value& object, const Value& key, Budget& budget) {
  if (object.is(Kind::kRecord)) return field_of(object.as<Record>(), key, budget);
  if (!object.is_sequence()) wrong_type("what is indexed", "a list, range or record", object);
  if (!key.is_sequence()) return item_of(object, position_in(object, key));
  std::vector<Value> picked = items_of(key, "", budget);
  for (Value& item : picked) item = item_of(object, position_in(object, item));
  return make_list(std::move(picked));
}

Value* find_field(Record& record, const Value& key, Budget& budget) {
  const std::size_t length = to_string_value(key, "a field's name").size();
  budget.scan_text(length / 8);
  return record.find(key);
}

Value& place_of(Value& object, const Value& key, bool creates, Budget& budget) {
  // Copy on write: a shared container is about to be copied, so charge for that.
  if (object.is(Kind::kList) && object.as<List>().references > 1)
    budget.allot_items(length_of(object));
  if (object.is(Kind::kRecord) && object.as<Record>().references > 1)
    budget.allot_items(object.as<Record>().fields.size());
  if (object.is(Kind::kList)) return object.own<List>().items[position_in(object, key)];
  if (!object.is(Kind::kRecord))
    wrong_type("what is changed in part", "a list or a record", object);
  auto& record = object.own<Record>();
  if (creates && !find_field(record, key, budget)) {
    // A field of a large record takes the memory of several items.
    constexpr Total kItemsOfField = 16;
    budget.allot_items(kItemsOfField);
    record.fields.push_back({key, {}});
    return record.fields.back().value;
  }
  return field_of(record, key, budget);
}

std::string to_text(const Value& value) {
  std::string text;
  append_text(text, value, 0);
  return text;
}

const std::string& to_string_value(const Value& value, std::string_view what) {
  if (!value.is(Kind::kString)) wrong_type(what, "a string", value);
  return text_of(value);
}

}  // namespace etforge::language
