#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/trace/node.h"
#include "etforge/trace/schema.h"
#include "etforge/trace/wire.h"

// Chakra's attributes in their encoded form. The readers throw wire::Malformed, which cannot
// happen on a graph's extras: those were checked when the file was read.
namespace etforge {

// Holds any of the ten integer types.
using WideInteger = __int128_t;

constexpr bool is_integer(AttributeType type) {
  return type >= AttributeType::kInt32 && type <= AttributeType::kSfixed64;
}

constexpr wire::Type wire_type_of(AttributeType type) {
  using enum AttributeType;
  if (type == kDouble || type == kFixed64 || type == kSfixed64) return wire::Type::kFixed64;
  if (type == kFloat || type == kFixed32 || type == kSfixed32) return wire::Type::kFixed32;
  return type >= kString ? wire::Type::kDelimited : wire::Type::kVarint;
}

// Encodes an integer or boolean of `type` as protobuf does on the wire.
constexpr std::uint64_t to_bits(AttributeType type, std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  const bool zigzag = type == AttributeType::kSint32 || type == AttributeType::kSint64;
  return zigzag ? bits << 1U ^ static_cast<std::uint64_t>(value >> 63U) : bits;
}

constexpr WideInteger from_bits(AttributeType type, std::uint64_t bits) {
  using enum AttributeType;
  if (type == kUint64 || type == kFixed64) return bits;
  if (type == kUint32 || type == kFixed32) return static_cast<std::uint32_t>(bits);
  if (type == kSint32 || type == kSint64) bits = bits >> 1U ^ (0 - (bits & 1U));
  if (type == kInt32 || type == kSint32 || type == kSfixed32)
    return static_cast<std::int32_t>(bits);
  return static_cast<std::int64_t>(bits);
}

bool fits(AttributeType type, WideInteger value);

// "int32", as in the schema.
std::string_view name_of(AttributeType type);

// A view of one encoded AttributeProto.
struct Attribute {
  std::string_view name;
  AttributeType type = AttributeType::kAbsent;  // Of the value, or of a list's items.
  bool is_list = false;
  bool has_doc = false;
  std::uint64_t bits = 0;    // The value, if it is a number.
  std::string_view payload;  // The value, if it is a string or an encoded list.

  // Keep the single return, so that the copy is elided. A copy would stall on store forwarding.
  static Attribute parse(std::string_view message) {
    Attribute attribute;
    if (!attribute.read_usual(message)) attribute.read_fields(message);
    return attribute;
  }

  // Empty unless the value is one integer, of whatever width.
  std::optional<WideInteger> integer() const {
    if (is_list || !is_integer(type)) return std::nullopt;
    return from_bits(type, bits);
  }
  bool is_string() const { return !is_list && type == AttributeType::kString; }
  // The items of a list of integers or booleans, or of strings; none for any other value.
  std::vector<std::int64_t> integers() const;
  std::vector<std::string_view> strings() const;
  // "int32", "bool list".
  std::string type_name() const;

 private:
  // The fast path, for a short name and one varint. Returns false for any other attribute.
  bool read_usual(std::string_view message) {
    constexpr char kNameKey = wire::key(schema::kAttributeName, wire::Type::kDelimited);
    if (message.size() < 4 || message[0] != kNameKey ||
        static_cast<unsigned char>(message[1]) >= 0x80)
      return false;
    wire::Reader reader(message.substr(2));
    name = reader.bytes(static_cast<std::uint64_t>(message[1]));
    const std::uint64_t key = reader.at_end() ? 0 : reader.varint();
    constexpr std::uint64_t kVarintFields = 1U << 7U | 1U << 9U | 1U << 11U | 1U << 13U | 1U << 27U;
    if (key >= 256 || key % 8 != 0 || (kVarintFields >> (key >> 3U) & 1U) == 0) return false;
    type = static_cast<AttributeType>(key >> 3U);
    bits = reader.varint();
    return reader.at_end();
  }
  void read_fields(std::string_view message);
};

// Calls visit(attribute, its encoded field) for each attribute among a node's `extras`.
template <typename Visit>
void for_each_attribute(std::string_view extras, Visit visit) {
  wire::for_each_field(extras, [&](const wire::Field& field) {
    if (field.number == schema::kAttribute) visit(Attribute::parse(field.payload), field.encoded);
  });
}

// Returns a node's extras without the attributes for which drop(name) is true. For a header, pass
// kHeaderAttribute as `number`.
template <typename Drop>
std::string without_attributes(std::string_view encoded, Drop drop,
                               std::uint64_t number = schema::kAttribute) {
  std::string kept;
  wire::for_each_field(encoded, [&](const wire::Field& field) {
    if (field.number != number || !drop(Attribute::parse(field.payload).name))
      kept += field.encoded;
  });
  return kept;
}

// These return the first attribute called `name` in a node's extras or in a header.
std::optional<Attribute> find_attribute(std::string_view extras, std::string_view name);
std::optional<Attribute> find_header_attribute(std::string_view header, std::string_view name);

// Appends attributes to an encoded node or header.
class AttributeWriter {
 public:
  explicit AttributeWriter(std::string& out, std::uint64_t field = schema::kAttribute)
      : out_(out), field_(field) {}

  // The doc string of the next attribute.
  void document(std::string_view doc) { doc_ = doc; }

  void number(std::string_view name, AttributeType type, std::uint64_t bits);
  void text(std::string_view name, std::string_view value,
            AttributeType type = AttributeType::kString);
  void numbers(std::string_view name, AttributeType type, std::span<const std::uint64_t> bits);
  void texts(std::string_view name, std::span<const std::string> values,
             AttributeType type = AttributeType::kString);

 private:
  void write(std::string_view name, std::string_view start, std::string_view payload);
  void write_delimited(std::string_view name, std::uint64_t field, std::string_view payload);

  std::string& out_;
  std::uint64_t field_;
  std::string_view doc_;
};

}  // namespace etforge
