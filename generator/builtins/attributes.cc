// Converts values to Chakra attributes, for `attrs = {...}` and type functions such as int32().
#include <cmath>

#include <fmt/format.h>

#include "etforge/generator/vm/interpreter.h"
#include "etforge/trace/attribute.h"

namespace etforge::language {
namespace {

AttributeType type_of(const Value& value, std::string_view what) {
  if (present(value.attribute_type())) return value.attribute_type();
  if (value.is(Kind::kBool)) return AttributeType::kBool;
  if (value.is(Kind::kString)) return AttributeType::kString;
  if (!value.is_number())
    wrong_type(what, "a number, a boolean, a string or a list of those", value);
  return value.is(Kind::kInt) ? AttributeType::kInt64 : AttributeType::kDouble;
}

// The first item decides, but one float makes all numbers floats.
AttributeType type_of_items(const Value& list, std::string_view what) {
  if (present(list.attribute_type())) return list.attribute_type();
  AttributeType type = AttributeType::kInt64;
  for (std::int64_t i = 0; i < length_of(list); ++i) {
    const AttributeType own = type_of(item_of(list, i), what);
    if (i == 0 || (type == AttributeType::kInt64 && own == AttributeType::kDouble)) type = own;
  }
  return type;
}

std::uint64_t bits_of(const Value& value, AttributeType type, std::string_view what) {
  if (type == AttributeType::kBool) return to_condition(value, what) ? 1 : 0;
  if (!value.is_number()) wrong_type(what, "a number", value);
  if (type == AttributeType::kDouble) return std::bit_cast<std::uint64_t>(to_double(value));
  const auto misfit = [&](const auto& shown) {
    return Error(code::kOutOfRange, fmt::format("{} does not fit {}", shown, name_of(type)));
  };
  if (type == AttributeType::kFloat) {
    const auto narrow = static_cast<float>(to_double(value));
    if (std::isinf(narrow)) throw misfit(format_number(value));
    return std::bit_cast<std::uint32_t>(narrow);
  }
  const std::int64_t number = to_whole(value, what, value.measure());
  if (!fits(type, number)) throw misfit(number);
  return to_bits(type, number);
}

void write_attribute(AttributeWriter& writer, const std::string& name, const Value& value,
                     Budget& budget) {
  const std::string what = fmt::format("the attribute `{}`", name);
  if (!value.is_sequence()) {
    const AttributeType type = type_of(value, what);
    type >= AttributeType::kString ? writer.text(name, text_of(value), type)
                                   : writer.number(name, type, bits_of(value, type, what));
    return;
  }
  const std::vector<Value> items = items_of(value, what, budget);
  const AttributeType type = type_of_items(value, what);
  std::vector<std::uint64_t> numbers;
  std::vector<std::string> texts;
  for (const Value& item : items) {
    if (type >= AttributeType::kString) {
      texts.push_back(to_string_value(item, "each item of " + what));
    } else {
      numbers.push_back(bits_of(item, type, "each item of " + what));
    }
  }
  type >= AttributeType::kString ? writer.texts(name, texts, type)
                                 : writer.numbers(name, type, numbers);
}

Value convert(Value value, AttributeType type) {
  const std::string what = fmt::format("the argument of {}()", name_of(type));
  if (type == AttributeType::kBool && value.is_number())
    value = Value::boolean(to_double(value) != 0);
  if (type >= AttributeType::kString) {
    to_string_value(value, what);
  } else {
    bits_of(value, type, what);
  }
  if (type <= AttributeType::kFloat) value = Value::real(to_double(value), value.measure());
  value.set_attribute_type(type);
  return value;
}

template <AttributeType Type>
Value typed(Interpreter& interpreter, Arguments arguments) {
  if (!arguments[0].is_sequence()) return convert(arguments[0], Type);
  std::vector<Value> items = items_of(arguments[0], "", interpreter.budget());
  for (Value& item : items) item = convert(item, Type);
  Value list = make_list(std::move(items));
  list.set_attribute_type(Type);
  return list;
}

}  // namespace

std::string encode_attributes(const Value& attrs, Budget& budget) {
  if (!attrs.is(Kind::kRecord)) wrong_type("`attrs`", "a record", attrs);
  std::string encoded;
  AttributeWriter writer(encoded);
  for (const auto& [key, given] : attrs.as<Record>().fields) {
    const std::string& name = text_of(key);
    if (name.starts_with(schema::kOwnPrefix)) {
      throw Error(code::kBadCall,
                  fmt::format("attributes called `{}...` are etforge's own", schema::kOwnPrefix));
    }
    const Value* value = &given;
    if (given.is(Kind::kRecord)) {
      const Value* doc = given.as<Record>().find("doc");
      value = given.as<Record>().find("value");
      if (!doc || !value)
        wrong_type(fmt::format("the attribute `{}`", name), "a value, or {value: ..., doc: ...}",
                   given);
      writer.document(to_string_value(*doc, "`doc`"));
    }
    write_attribute(writer, name, *value, budget);
  }
  budget.allot_text(encoded.size());
  return encoded;
}

std::vector<Builtin> attribute_builtins() {
  using enum AttributeType;
  return {
      {"double(value)", typed<kDouble>},     {"float(value)", typed<kFloat>},
      {"int32(value)", typed<kInt32>},       {"int64(value)", typed<kInt64>},
      {"uint32(value)", typed<kUint32>},     {"uint64(value)", typed<kUint64>},
      {"sint32(value)", typed<kSint32>},     {"sint64(value)", typed<kSint64>},
      {"fixed32(value)", typed<kFixed32>},   {"fixed64(value)", typed<kFixed64>},
      {"sfixed32(value)", typed<kSfixed32>}, {"sfixed64(value)", typed<kSfixed64>},
      {"bool(value)", typed<kBool>},         {"string(value)", typed<kString>},
      {"bytes(value)", typed<kBytes>},
  };
}

}  // namespace etforge::language
