#include "etforge/converter/pytorch/records/arguments.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "etforge/base/ascii.h"
#include "etforge/converter/pytorch/records/json_repair.h"

namespace etforge::pytorch {
namespace {

using Kind = Argument::Kind;
constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 60U;

const Json& item_at(const Json& list, std::size_t index) {
  static const Json none;
  return index < list.items().size() ? list.items()[index] : none;
}

bool is_list(const Json& json) { return json.kind() == Json::Kind::kArray; }

Argument tensor_of(const Json& shape, std::string_view type) {
  Argument tensor{.kind = Kind::kTensor, .elements = 1, .type = element_type(type)};
  for (const Json& size : shape.items()) {
    tensor.shape.push_back(std::clamp<std::int64_t>(integer_in(size).value_or(0), 0, kLargestSize));
    tensor.elements = capped_product(tensor.elements, tensor.shape.back());
  }
  return tensor;
}

Argument scalar_of(std::string_view text) {
  Argument scalar{.kind = Kind::kNumber};
  const bool is_true = text == "true" || text == "True";
  scalar.is_boolean = is_true || text == "false" || text == "False";
  scalar.number = is_true ? 1 : 0;
  if (!scalar.is_boolean &&
      std::from_chars(text.data(), text.data() + text.size(), scalar.number).ec != std::errc())
    return {};
  return scalar;
}

// Json's parser bounds the depth of this recursion. The items of a list share its type's text.
Argument from_host(const Json& value, const Json& shape, std::string_view type) {
  if (value.kind() == Json::Kind::kString) {
    return value.text().starts_with('<') ? Argument{}
                                         : Argument{.kind = Kind::kText, .text = value.text()};
  }
  if (!is_list(value)) return scalar_of(value.text());
  const std::size_t name = type.find("Tensor(");
  // A tensor is its id, storage, offset, element count, bytes of an element and device.
  if (name != std::string_view::npos && value.items().size() >= 5 && !is_list(value.items()[0])) {
    // Meta tensors have a shape but no data.
    if (item_at(value, 5).text() == "meta") return {};
    Argument tensor = tensor_of(shape, type.substr(name, type.find(')', name) - name));
    tensor.number = integer_in(value.items()[1]).value_or(0);
    tensor.elements = std::min(value.items()[3].as_unsigned().value_or(0), kLargestSize);
    tensor.type.bytes = value.items()[4].as_unsigned().value_or(0);
    return tensor;
  }
  Argument list{.kind = Kind::kList};
  for (std::size_t i = 0; i < value.items().size(); ++i)
    list.items.push_back(from_host(value.items()[i], item_at(shape, i), type));
  return list;
}

Argument from_kineto(const Json& value, const Json& shape, std::string_view type) {
  Argument list{.kind = Kind::kList};
  if (type == "TensorList") {
    for (const Json& each : shape.items()) list.items.push_back(tensor_of(each, ""));
    return list.items.empty() ? Argument{} : list;
  }
  if (element_type(type).bytes > 0) return tensor_of(shape, type);
  std::string_view text = value.text();
  if (!text.starts_with('[')) return scalar_of(text);
  for (text.remove_prefix(1); text.size() > 1;
       text.remove_prefix(std::min(text.find(','), text.size() - 1) + 1)) {
    text.remove_prefix(skip_space(text, 0));
    list.items.push_back(scalar_of(text.substr(0, text.find_first_of(",]"))));
  }
  return list;
}

}  // namespace

ElementType element_type(std::string_view name) {
  using enum DataType;
  // The first fragment that occurs in the name wins.
  static constexpr auto kTypes =
      std::to_array<std::pair<std::string_view, ElementType>>({{"complex<double", {16}},
                                                               {"complexdouble", {16}},
                                                               {"complex", {8}},
                                                               {"bfloat16", {2, kBf16}},
                                                               {"half", {2, kFp16}},
                                                               {"float8", {1, kFp8}},
                                                               {"float4", {1, kFp4}},
                                                               {"float", {4, kFp32}},
                                                               {"double", {8, kFp64}},
                                                               {"long", {8}},
                                                               {"int64", {8}},
                                                               {"short", {2}},
                                                               {"int16", {2}},
                                                               {"char", {1, kInt8}},
                                                               {"byte", {1, kInt8}},
                                                               {"int8", {1, kInt8}},
                                                               {"bool", {1}},
                                                               {"int", {4}}});
  const std::string lower = ascii::lower_case(name);
  for (const auto& [fragment, type] : kTypes) {
    if (lower.find(fragment) != std::string::npos) return type;
  }
  return {};
}

Bytes Argument::bytes() const {
  Bytes total = capped_product(elements, type.bytes);
  for (const Argument& item : items) total = capped_sum(total, item.bytes());
  return total;
}

std::vector<std::int64_t> Argument::numbers() const {
  std::vector<std::int64_t> all;
  for (const Argument& item : items) {
    if (item.kind == Kind::kNumber) all.push_back(item.number);
  }
  return all;
}

const Argument* Argument::first_tensor() const {
  const Argument* at = this;
  while (!at->items.empty()) at = at->items.data();
  return at->kind == Kind::kTensor ? at : nullptr;
}

Arguments::Arguments(const Record& record) {
  const Json json = json_of(record);
  const Json& inputs = json["inputs"];
  named_ = json["args"].is_null() ? Json::object() : json["args"];
  if (inputs.is_null()) {
    const Json& types = named_["Input type"];
    const Json& shapes = named_[named_["Input Dims"].is_null() ? "Input dims" : "Input Dims"];
    for (std::size_t i = 0; i < types.items().size(); ++i)
      items_.push_back(from_kineto(item_at(named_["Concrete Inputs"], i), item_at(shapes, i),
                                   types.items()[i].text()));
    // Kineto's earliest traces have shapes, but no types.
    for (std::size_t i = items_.size(); types.items().empty() && i < shapes.items().size(); ++i)
      items_.push_back(shapes.items()[i].items().empty() ? Argument{}
                                                         : tensor_of(shapes.items()[i], ""));
    return;
  }
  const bool is_flat = is_list(inputs);
  const Json& values = is_flat ? inputs : inputs["values"];
  const Json& shapes = is_flat ? json["input_shapes"] : inputs["shapes"];
  const Json& types = is_flat ? json["input_types"] : inputs["types"];
  for (std::size_t i = 0; i < values.items().size(); ++i)
    items_.push_back(from_host(values.items()[i], item_at(shapes, i), item_at(types, i).text()));
}

const Argument& Arguments::operator[](std::size_t index) const {
  static const Argument unknown;
  return index < items_.size() ? items_[index] : unknown;
}

Json json_of(const Record& record) {
  try {
    return Json::parse(record.json, record.name);
  } catch (const Error&) {
    // The damage is in a value that the fast parser passed over, or it nests too deeply.
    const std::optional<Repaired> repaired = repair_object(record.json, true);
    return repaired && !repaired->fault.empty() ? Json::parse(repaired->json, record.name)
                                                : Json::object();
  }
}

std::optional<std::int64_t> integer_in(const Json& json) {
  return scalar_of(json.text()).as_number();
}

WrittenList list_in(const Json& json) {
  WrittenList list;
  for (const Json& item : json.items()) list.numbers.push_back(integer_in(item).value_or(kUnknown));
  if (json.kind() != Json::Kind::kString) return list;
  const std::string& text = json.text();
  list.is_cut = text.find("...") != std::string::npos;
  list.numbers =
      from_kineto(text.substr(0, text.find("...")) + (list.is_cut ? "]" : ""), {}, "").numbers();
  return list;
}

std::uint64_t product_of(std::span<const std::uint64_t> sizes) {
  std::uint64_t product = 1;
  for (const std::uint64_t size : sizes) product = capped_product(product, size);
  return product;
}

std::uint64_t capped_product(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>(std::min<Total>(Total{a} * b, kLargestSize));
}

std::uint64_t capped_sum(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>(std::min<Total>(Total{a} + b, kLargestSize));
}

}  // namespace etforge::pytorch
