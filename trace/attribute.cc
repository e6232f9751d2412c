#include "etforge/trace/attribute.h"

#include <array>
#include <utility>

namespace etforge {
namespace {

constexpr std::uint64_t kListValues = 1;

constexpr std::uint64_t field_of(AttributeType type) { return static_cast<std::uint64_t>(type); }

template <typename Visit>
void for_each_list_field(std::string_view list, Visit visit) {
  wire::for_each_field(list, [&](const wire::Field& field) {
    if (field.number == kListValues) visit(field);
  });
}

void check_list(const Attribute& list) {
  const wire::Type type = wire_type_of(list.type);
  for_each_list_field(list.payload, [&](const wire::Field& field) {
    wire::for_each_scalar(field, type, [](std::uint64_t) {});
  });
}

std::optional<Attribute> find_in_fields(std::string_view encoded, std::uint64_t number,
                                        std::string_view name) {
  wire::Field field;
  for (wire::Reader reader(encoded); reader.next(field);) {
    if (field.number != number) continue;
    if (const Attribute attribute = Attribute::parse(field.payload); attribute.name == name)
      return attribute;
  }
  return std::nullopt;
}

}  // namespace

bool fits(AttributeType type, WideInteger value) {
  return from_bits(type, to_bits(type, static_cast<std::int64_t>(value))) == value;
}

std::string_view name_of(AttributeType type) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"no value", "double", "float", "int32", "int64", "uint32", "uint64", "sint32", "sint64",
       "fixed32", "fixed64", "sfixed32", "sfixed64", "bool", "string", "bytes"});
  return kNames.at(field_of(type) / 2);
}

void Attribute::read_fields(std::string_view message) {
  wire::Field field;
  for (wire::Reader reader(message); reader.next(field);) {
    wire::Type expected = wire::Type::kDelimited;
    if (field.number == schema::kAttributeName) {
      name = field.payload;
    } else if (field.number == schema::kAttributeDoc) {
      has_doc = true;
    } else if (field.number <= field_of(AttributeType::kBytes) + 1) {
      is_list = field.number % 2 == 0;
      type = static_cast<AttributeType>(field.number - (is_list ? 1 : 0));
      bits = field.bits;
      payload = field.payload;
      if (!is_list) expected = wire_type_of(type);
    } else {
      continue;
    }
    if (field.type != expected) throw wire::Malformed("an attribute's field has the wrong type");
  }
  if (is_list) check_list(*this);
}

std::vector<std::int64_t> Attribute::integers() const {
  std::vector<std::int64_t> items;
  if (!is_list || !(is_integer(type) || type == AttributeType::kBool)) return items;
  for_each_list_field(payload, [&](const wire::Field& field) {
    wire::for_each_scalar(field, wire_type_of(type), [&](std::uint64_t item) {
      items.push_back(static_cast<std::int64_t>(from_bits(type, item)));
    });
  });
  return items;
}

std::vector<std::string_view> Attribute::strings() const {
  std::vector<std::string_view> items;
  if (!is_list || type != AttributeType::kString) return items;
  for_each_list_field(payload, [&](const wire::Field& field) { items.push_back(field.payload); });
  return items;
}

std::string Attribute::type_name() const {
  return std::string(name_of(type)) + (is_list ? " list" : "");
}

std::optional<Attribute> find_attribute(std::string_view extras, std::string_view name) {
  return find_in_fields(extras, schema::kAttribute, name);
}

std::optional<Attribute> find_header_attribute(std::string_view header, std::string_view name) {
  return find_in_fields(header, schema::kHeaderAttribute, name);
}

// Appends an attribute whose encoded value field is `start` followed by `payload`.
void AttributeWriter::write(std::string_view name, std::string_view start,
                            std::string_view payload) {
  const auto field_size = [](std::string_view text) {
    return text.empty() ? 0 : 1 + wire::varint_size(text.size()) + text.size();
  };
  const auto put_text = [](char* out, std::uint64_t field, std::string_view text) {
    if (text.empty()) return out;
    *out++ = static_cast<char>(wire::key(field, wire::Type::kDelimited));
    return wire::put_bytes(wire::put_varint(out, text.size()), text);
  };
  const std::uint64_t key = wire::key(field_, wire::Type::kDelimited);
  const std::size_t size = field_size(name) + field_size(doc_) + start.size() + payload.size();
  const std::size_t before = out_.size();
  out_.resize(before + wire::varint_size(key) + wire::varint_size(size) + size);
  char* out = wire::put_varint(wire::put_varint(out_.data() + before, key), size);
  out = put_text(put_text(out, schema::kAttributeName, name), schema::kAttributeDoc,
                 std::exchange(doc_, {}));
  wire::put_bytes(wire::put_bytes(out, start), payload);
}

void AttributeWriter::write_delimited(std::string_view name, std::uint64_t field,
                                      std::string_view payload) {
  std::array<char, 2 * wire::kLongestVarint> start{};
  char* const end = wire::put_varint(
      wire::put_varint(start.data(), wire::key(field, wire::Type::kDelimited)), payload.size());
  write(name, {start.data(), end}, payload);
}

void AttributeWriter::number(std::string_view name, AttributeType type, std::uint64_t bits) {
  std::array<char, 2 * wire::kLongestVarint> value{};
  char* const number =
      wire::put_varint(value.data(), wire::key(field_of(type), wire_type_of(type)));
  write(name, {value.data(), wire::put_scalar(number, wire_type_of(type), bits)}, {});
}

void AttributeWriter::text(std::string_view name, std::string_view value, AttributeType type) {
  write_delimited(name, field_of(type), value);
}

void AttributeWriter::numbers(std::string_view name, AttributeType type,
                              std::span<const std::uint64_t> bits) {
  std::string packed;
  for (const std::uint64_t item : bits) wire::append_scalar(packed, wire_type_of(type), item);
  std::string list;
  if (!packed.empty()) wire::append_field(list, kListValues, packed);
  write_delimited(name, field_of(type) + 1, list);
}

void AttributeWriter::texts(std::string_view name, std::span<const std::string> values,
                            AttributeType type) {
  std::string list;
  for (const std::string& value : values) wire::append_field(list, kListValues, value);
  write_delimited(name, field_of(type) + 1, list);
}

}  // namespace etforge
