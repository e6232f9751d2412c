// Lists, records, text and data files.
#include <algorithm>

#include "etforge/base/json.h"
#include "etforge/generator/vm/interpreter.h"

namespace etforge::language {
namespace {

std::vector<Value> items(Interpreter& interpreter, const Value& sequence) {
  return items_of(sequence, "`items`", interpreter.budget());
}

Value length(Interpreter& /*interpreter*/, Arguments arguments) {
  const Value& value = arguments[0];
  if (value.is(Kind::kString)) return Value::integer(std::ssize(text_of(value)));
  if (value.is(Kind::kRecord)) return Value::integer(std::ssize(value.as<Record>().fields));
  if (!value.is_sequence())
    wrong_type("the argument of len()", "a list, range, record or string", value);
  return Value::integer(length_of(value));
}

Value range(Interpreter& /*interpreter*/, Arguments arguments) {
  if (!arguments[1].is_set()) return make_range(Value::integer(0), arguments[0]);
  const std::int64_t step =
      arguments[2].is_set() ? to_whole_between(arguments[2], "`step`", -INT64_MAX, INT64_MAX) : 1;
  if (step == 0) throw Error(code::kOutOfRange, "`step` cannot be 0");
  return make_range(arguments[0], arguments[1], step);
}

Value reverse(Interpreter& interpreter, Arguments arguments) {
  const Value& sequence = arguments[0];
  if (sequence.is(Kind::kRange) && length_of(sequence) > 0) {
    const std::int64_t count = length_of(sequence);
    return Value::make<Range>(item_of(sequence, count - 1).as_int(), -sequence.as<Range>().step,
                              count);
  }
  std::vector<Value> result = items(interpreter, sequence);
  std::ranges::reverse(result);
  return make_list(std::move(result));
}

Value enumerate(Interpreter& interpreter, Arguments arguments) {
  std::vector<Value> result = items(interpreter, arguments[0]);
  std::int64_t index = 0;
  for (Value& item : result) item = make_list({Value::integer(index++), item});
  return make_list(std::move(result));
}

Value zip(Interpreter& interpreter, Arguments sequences) {
  std::int64_t count = sequences.empty() ? 0 : INT64_MAX;
  for (const Value& sequence : sequences) {
    if (!sequence.is_sequence()) wrong_type("an argument of zip()", "a list or a range", sequence);
    count = std::min(count, length_of(sequence));
  }
  interpreter.budget().allot_items(Total{sequences.size()} * count);
  std::vector<Value> rows;
  for (std::int64_t i = 0; i < count; ++i) {
    rows.push_back(make_list({}));
    for (const Value& sequence : sequences)
      rows.back().as<List>().items.push_back(item_of(sequence, i));
  }
  return make_list(std::move(rows));
}

Value sorted(Interpreter& interpreter, Arguments arguments) {
  const Value key = std::move(arguments[1]);
  std::vector<Value> result = items(interpreter, arguments[0]);
  std::vector<std::pair<Value, Value>> keyed;
  keyed.reserve(result.size());
  for (const Value& item : result)
    keyed.emplace_back(key.is_set() ? interpreter.call(key, {item}) : item, item);
  std::ranges::stable_sort(keyed, [&](const auto& a, const auto& b) {
    return std::is_lt(compare(a.first, b.first, interpreter.budget()));
  });
  std::ranges::transform(keyed, result.begin(), &std::pair<Value, Value>::second);
  return make_list(std::move(result));
}

Value map(Interpreter& interpreter, Arguments arguments) {
  const Value function = std::move(arguments[0]);
  std::vector<Value> result = items(interpreter, arguments[1]);
  for (Value& item : result) item = interpreter.call(function, {item});
  return make_list(std::move(result));
}

Value filter(Interpreter& interpreter, Arguments arguments) {
  const Value function = std::move(arguments[0]);
  std::vector<Value> result = items(interpreter, arguments[1]);
  std::erase_if(
      result, [&](const Value& item) { return !to_condition(interpreter.call(function, {item})); });
  return make_list(std::move(result));
}

// any() looks for a true item, and all() for a false one.
template <bool Sought>
Value search(Interpreter& interpreter, Arguments arguments) {
  for (const Value& item : items(interpreter, arguments[0])) {
    if (to_condition(item, "each item") == Sought) return Value::boolean(Sought);
  }
  return Value::boolean(!Sought);
}

template <bool WithKeys, bool WithValues>
Value fields(Interpreter& interpreter, Arguments arguments) {
  if (!arguments[0].is(Kind::kRecord)) wrong_type("`record`", "a record", arguments[0]);
  interpreter.budget().allot_items(arguments[0].as<Record>().fields.size());
  std::vector<Value> result;
  for (const auto& [key, value] : arguments[0].as<Record>().fields) {
    if constexpr (WithKeys && WithValues) {
      result.push_back(make_list({key, value}));
    } else {
      result.push_back(WithKeys ? key : value);
    }
  }
  return make_list(std::move(result));
}

Value get(Interpreter& interpreter, Arguments arguments) {
  if (!arguments[0].is(Kind::kRecord)) wrong_type("`record`", "a record", arguments[0]);
  if (const Value* value =
          find_field(arguments[0].as<Record>(), arguments[1], interpreter.budget()))
    return *value;
  return arguments[2].is_set() ? arguments[2] : Value::none();
}

std::string joined(Interpreter& interpreter, std::span<const Value> parts,
                   std::string_view separator) {
  std::string text;
  for (const Value& part : parts) {
    if (&part != parts.data()) text += separator;
    text += to_text(part);
    if (text.size() > interpreter.budget().limits().max_bytes) break;
  }
  interpreter.budget().allot_text(text.size());
  return text;
}

Value join(Interpreter& interpreter, Arguments arguments) {
  const std::string separator =
      arguments[1].is_set() ? to_string_value(arguments[1], "`separator`") : "";
  return make_string(joined(interpreter, items(interpreter, arguments[0]), separator));
}

// Splits a string into its characters, each of which may have several bytes.
Value letters(Interpreter& interpreter, Arguments arguments) {
  const std::string text = to_string_value(arguments[0], "`text`");
  interpreter.budget().allot_items(text.size());
  std::vector<Value> result;
  for (std::size_t start = 0, end = 1; start < text.size(); start = end++) {
    while (end < text.size() && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) ++end;
    result.push_back(make_string(text.substr(start, end - start)));
  }
  return make_list(std::move(result));
}

Value print(Interpreter& interpreter, Arguments arguments) {
  constexpr int kCostOfALine = 32;
  interpreter.budget().allot_items(kCostOfALine);
  interpreter.print(joined(interpreter, arguments, " "));
  return Value::none();
}

Value require(Interpreter& /*interpreter*/, Arguments arguments) {
  if (to_condition(arguments[0], "`condition`")) return Value::none();
  throw Error(code::kRequirement,
              arguments[1].is_set() ? to_text(arguments[1]) : "a requirement is not met");
}

// The parser bounds the depth of this recursion.
Value from_json(const Json& json) {
  std::vector<Value> parts;
  for (std::size_t i = 0; i < json.items().size(); ++i) {
    if (json.kind() == Json::Kind::kObject) parts.push_back(make_string(json.keys()[i]));
    parts.push_back(from_json(json.items()[i]));
  }
  const bool is_negative = json.text().starts_with('-');
  switch (json.kind()) {
    case Json::Kind::kBool:
      return Value::boolean(json.text() == "true");
    case Json::Kind::kString:
      return make_string(json.text());
    case Json::Kind::kArray:
      return make_list(std::move(parts));
    case Json::Kind::kObject:
      return make_record(parts);
    case Json::Kind::kNumber:
      return is_negative ? negate(parse_number(json.text().substr(1), {}))
                         : parse_number(json.text(), {});
    default:
      return Value::none();
  }
}

Value read_json(Interpreter& interpreter, Arguments arguments) {
  const Path path =
      interpreter.source().path.parent_path() / to_string_value(arguments[0], "`path`");
  const std::string text = read_text(path, interpreter.budget().limits());
  constexpr int kCostOfAFile = 10'000;
  interpreter.budget().spend(kCostOfAFile + 4 * std::ssize(text));
  return from_json(Json::parse(text, path.string()));
}

}  // namespace

std::vector<Builtin> list_builtins() {
  return {
      {"len(value)", length},
      {"is_list(value)",
       [](Interpreter&, Arguments a) { return Value::boolean(a[0].is_sequence()); }},
      {"is_text(value)",
       [](Interpreter&, Arguments a) { return Value::boolean(a[0].is(Kind::kString)); }},
      {"range(start, end?, step?)", range},
      {"list(items)",
       [](Interpreter& interpreter, Arguments a) { return make_list(items(interpreter, a[0])); }},
      {"reverse(items)", reverse},
      {"reversed(items)", reverse},
      {"enumerate(items)", enumerate},
      {"zip(...)", zip},
      {"sorted(items, key?)", sorted},
      {"map(function, items)", map},
      {"filter(function, items)", filter},
      {"any(items)", search<true>},
      {"all(items)", search<false>},
      {"keys(record)", fields<true, false>},
      {"values(record)", fields<false, true>},
      {"items(record)", fields<true, true>},
      {"get(record, key, default?)", get},
      {"str(value)", [](Interpreter& interpreter,
                        Arguments a) { return make_string(joined(interpreter, a, "")); }},
      {"join(items, separator?)", join},
      {"letters(text)", letters},
      {"print(...)", print},
      {"require(condition, message?)", require},
      {"read_json(path)", read_json},
  };
}

}  // namespace etforge::language
