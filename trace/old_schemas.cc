#include "etforge/trace/old_schemas.h"

#include <algorithm>
#include <vector>

#include "etforge/trace/attribute.h"

namespace etforge {
namespace {

using enum AttributeType;

constexpr std::uint64_t kOldParent = 4;
constexpr std::uint64_t kOldAttribute = 11;
constexpr std::uint64_t kOldAttributeType = 2;
constexpr std::uint64_t kOldAttributeDoc = 3;
constexpr std::uint64_t kOldFirstValue = 4;

// An old attribute's value fields: these types in order, then lists of them in the same order.
struct Variant {
  std::array<AttributeType, 5> types;
  std::size_t count;

  AttributeType type_of(std::uint64_t field) const {
    const std::uint64_t index = field - kOldFirstValue;
    return index < 2 * count ? types.at(index % count) : kAbsent;
  }
  bool is_list(std::uint64_t field) const { return field - kOldFirstValue >= count; }
};

constexpr std::size_t kVersion002 = 0;
constexpr std::array<Variant, 3> kVariants = {{
    {{kFloat, kInt64, kString}, 3},
    {{kBool, kFloat, kInt64, kString}, 4},
    {{kBool, kFloat, kUint64, kInt64, kString}, 5},
}};

// Schemas before 0.0.3 had no metadata node, so all later types were numbered one lower.
std::uint64_t shifted_node_type(std::uint64_t type) { return type == 0 ? 0 : type + 1; }

// Converts `kind` from the numbering of 0.0.2 and 0.0.3. An unknown kind stays unknown.
std::uint64_t current_collective(std::uint64_t kind) {
  using enum CollectiveKind;
  static constexpr std::array kKinds = {kAllReduce, kAllToAll, kAllGather, kReduceScatter,
                                        kBroadcast};
  return kind < kKinds.size() ? static_cast<std::uint64_t>(kKinds.at(kind))
                              : kCollectiveKinds + kind;
}

struct OldAttribute {
  std::string_view name;
  std::string_view doc;
  AttributeType type = kAbsent;
  bool is_list = false;
  std::vector<std::uint64_t> numbers;
  std::vector<std::string> texts;
};

OldAttribute parse_old_attribute(std::string_view message, const Variant& variant) {
  OldAttribute old;
  std::uint64_t value_field = 0;
  wire::for_each_field(message, [&](const wire::Field& field) {
    if (field.number == schema::kAttributeName) old.name = field.payload;
    if (field.number == kOldAttributeDoc) old.doc = field.payload;
    // An empty list has only its declared type; otherwise the field that is used decides.
    if (field.number == kOldAttributeType && value_field == 0)
      value_field = field.bits + kOldFirstValue;
    if (field.number < kOldFirstValue) return;
    value_field = field.number;
    if (variant.type_of(field.number) == kString) {
      old.texts.emplace_back(field.payload);
    } else {
      wire::for_each_scalar(field, wire_type_of(variant.type_of(field.number)),
                            [&](std::uint64_t bits) { old.numbers.push_back(bits); });
    }
  });
  old.type = variant.type_of(value_field);
  old.is_list = variant.is_list(value_field);
  if (old.type == kAbsent) throw wire::Malformed("an attribute has no known type");
  if (!old.is_list) {
    old.numbers.resize(1);
    old.texts.resize(1);
  }
  return old;
}

void write_attribute(const OldAttribute& old, AttributeWriter writer) {
  writer.document(old.doc);
  if (old.type == kString) {
    old.is_list ? writer.texts(old.name, old.texts) : writer.text(old.name, old.texts[0]);
  } else if (old.is_list) {
    writer.numbers(old.name, old.name == schema::kInvolvedDim ? kBool : old.type, old.numbers);
  } else {
    const std::uint64_t bits = old.numbers[0];
    writer.number(old.name, old.type,
                  old.name == schema::kCommType ? current_collective(bits) : bits);
  }
}

// Translates the id, name, type or parents, which all old schemas share. False for other fields.
bool translate_common(const wire::Field& field, bool shift_type, std::string& out) {
  if (field.number == kOldParent) {
    wire::for_each_scalar(field, wire::Type::kVarint, [&](std::uint64_t parent) {
      wire::append_field(out, schema::kDataDependencies, wire::Type::kVarint, parent);
    });
  } else if (field.number == schema::kType && shift_type) {
    wire::append_field(out, schema::kType, wire::Type::kVarint, shifted_node_type(field.bits));
  } else if (field.number <= schema::kType) {
    out += field.encoded;
  }
  return field.number <= kOldParent;
}

std::string translate_first_schema(std::string_view node) {
  struct Meaning {
    std::string_view name;
    AttributeType type;
  };
  constexpr std::uint64_t kFirstOwnField = 5;
  static constexpr auto kMeanings = std::to_array<Meaning>({
      {"tensor_loc", kUint32},
      {schema::kTensorSize, kUint64},
      {"simulated_run_time", kAbsent},
      {"input_tensor_loc", kUint32},
      {"input_tensor_size", kUint64},
      {"output_tensor_loc", kUint32},
      {"output_tensor_size", kUint64},
      {schema::kNumOps, kUint64},
      {schema::kCommType, kInt64},
      {schema::kInvolvedDim, kBool},
      {"communicator_id", kUint32},
      {schema::kCommSrc, kUint32},
      {schema::kCommDst, kUint32},
      {schema::kCommSize, kUint32},
      {schema::kCommTag, kUint32},
      {"comm_priority", kUint32},
  });
  std::string out;
  AttributeWriter writer(out);
  std::vector<std::uint64_t> involved;
  wire::for_each_field(node, [&](const wire::Field& field) {
    if (translate_common(field, true, out)) return;
    if (field.number - kFirstOwnField >= kMeanings.size() || field.type != wire::Type::kVarint) {
      throw wire::Malformed("a node has a field of no known schema");
    }
    const Meaning& meaning = kMeanings.at(field.number - kFirstOwnField);
    if (field.number == schema::kDuration) {
      out += field.encoded;  // Cycles, which Chakra's own tools also carried over unscaled.
    } else if (meaning.name == schema::kInvolvedDim) {
      involved.push_back(field.bits);
    } else if (meaning.name != schema::kCommType) {
      writer.number(meaning.name, meaning.type, field.bits);
    } else if (field.bits != 0) {  // 0 meant "invalid".
      writer.number(meaning.name, meaning.type, current_collective(field.bits - 1));
    }
  });
  if (!involved.empty()) writer.numbers(schema::kInvolvedDim, kBool, involved);
  return out;
}

std::string translate_with_attributes(std::string_view node, std::size_t variant) {
  constexpr std::uint64_t kFirstIoField = 5;  // Three strings for inputs, then three for outputs.
  std::string out;
  std::array<std::string, 2> io;
  wire::for_each_field(node, [&](const wire::Field& field) {
    if (translate_common(field, variant == kVersion002, out)) return;
    if (field.number > kOldAttribute || field.type != wire::Type::kDelimited) {
      throw wire::Malformed("a node has a field of no known schema");
    }
    if (field.number < kOldAttribute) {
      const std::uint64_t index = field.number - kFirstIoField;
      wire::append_field(io.at(index / 3), index % 3 + 1, field.payload);
      return;
    }
    const OldAttribute old = parse_old_attribute(field.payload, kVariants.at(variant));
    if (old.name == "runtime" && is_integer(old.type) && !old.is_list) {
      wire::append_field(out, schema::kDuration, wire::Type::kVarint, old.numbers[0]);
    } else {
      write_attribute(old, AttributeWriter(out));
    }
  });
  if (!io[0].empty()) wire::append_field(out, schema::kInputs, io[0]);
  if (!io[1].empty()) wire::append_field(out, schema::kOutputs, io[1]);
  return out;
}

enum class FirstMessage : std::uint8_t { kHeader, kOldHeader, kNode };

FirstMessage classify(std::string_view message) {
  FirstMessage kind = FirstMessage::kHeader;
  bool is_node = false;
  wire::for_each_field(message, [&](const wire::Field& field) {
    if (field.type != wire::Type::kDelimited || field.number > schema::kHeaderAttribute) {
      is_node = true;
    } else if (field.number == schema::kHeaderVersion && field.payload.starts_with('\n')) {
      kind = FirstMessage::kOldHeader;  // "\n" starts a nested attribute, but never a version.
    }
  });
  return is_node ? FirstMessage::kNode : kind;
}

}  // namespace

bool is_header(std::string_view message) { return classify(message) == FirstMessage::kHeader; }

bool is_old_header(std::string_view message) {
  return classify(message) == FirstMessage::kOldHeader;
}

std::string SchemaDetective::translate_header(std::string_view header) {
  has_old_attributes_ = true;
  variant_possible_[kVersion002] = false;
  wire::for_each_field(header, [&](const wire::Field& field) { examine_attribute(field.payload); });
  std::string out;
  wire::for_each_field(header, [&](const wire::Field& field) {
    write_attribute(parse_old_attribute(field.payload, kVariants.at(variant())),
                    AttributeWriter(out, schema::kHeaderAttribute));
  });
  return out;
}

void SchemaDetective::examine(std::string_view node) {
  wire::for_each_field(node, [&](const wire::Field& field) {
    if (field.type != wire::Type::kDelimited) {
      // Only proto2 writes a zero id or an unpacked list, and only the first schema has numbers
      // beyond the duration.
      const bool zero_id = field.number == schema::kId && field.bits == 0;
      const bool unpacked = field.number == kOldParent || field.number == schema::kDataDependencies;
      if (zero_id || unpacked || field.number > schema::kDuration) has_first_schema_marks_ = true;
    } else if (field.number == kOldAttribute) {
      has_old_attributes_ = true;
      examine_attribute(field.payload);
    } else if (field.number == schema::kDuration - 1 || field.number == schema::kDuration) {
      has_old_attributes_ = true;
    } else if (field.number >= kOldParent) {
      has_current_fields_ = true;
    }
  });
}

void SchemaDetective::examine_attribute(std::string_view attribute) {
  wire::for_each_field(attribute, [&](const wire::Field& field) {
    if (field.number < kOldFirstValue) return;
    for (std::size_t i = 0; i < kVariants.size(); ++i) {
      const AttributeType type = kVariants.at(i).type_of(field.number);
      if (type == kAbsent || wire_type_of(type) != field.type) variant_possible_.at(i) = false;
    }
  });
}

bool SchemaDetective::is_first_schema() const {
  return has_first_schema_marks_ && !has_old_attributes_ && !has_current_fields_;
}

std::size_t SchemaDetective::variant() const {
  const auto* found = std::ranges::find(variant_possible_, true);
  if (found == variant_possible_.end()) throw wire::Malformed("its attributes fit no known schema");
  return static_cast<std::size_t>(found - variant_possible_.begin());
}

std::string SchemaDetective::translate_node(std::string_view node) const {
  if (has_old_attributes_) return translate_with_attributes(node, variant());
  return is_first_schema() ? translate_first_schema(node) : std::string(node);
}

}  // namespace etforge
