#include "etforge/feeder/chakra/attribute_value.h"

namespace etforge::chakra {

std::optional<Scalar> scalar_of(const ChakraProtoMsg::AttributeProto& attribute) {
  using Proto = ChakraProtoMsg::AttributeProto;
  switch (attribute.value_case()) {
    case Proto::kDoubleVal:
      return attribute.double_val();
    case Proto::kFloatVal:
      return attribute.float_val();
    case Proto::kInt32Val:
      return attribute.int32_val();
    case Proto::kInt64Val:
      return attribute.int64_val();
    case Proto::kUint32Val:
      return attribute.uint32_val();
    case Proto::kUint64Val:
      return attribute.uint64_val();
    case Proto::kSint32Val:
      return attribute.sint32_val();
    case Proto::kSint64Val:
      return attribute.sint64_val();
    case Proto::kFixed32Val:
      return attribute.fixed32_val();
    case Proto::kFixed64Val:
      return attribute.fixed64_val();
    case Proto::kSfixed32Val:
      return attribute.sfixed32_val();
    case Proto::kSfixed64Val:
      return attribute.sfixed64_val();
    case Proto::kBoolVal:
      return attribute.bool_val();
    case Proto::kStringVal:
      return attribute.string_val();
    case Proto::kBytesVal:
      return attribute.bytes_val();
    default:
      return std::nullopt;
  }
}

const ChakraProtoMsg::AttributeProto* attribute_named(const ChakraProtoMsg::Node& node,
                                                      std::string_view name) {
  for (const auto& attribute : node.attr()) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

std::string describe_attribute(std::string_view name, std::uint64_t node) {
  return "the attribute \"" + std::string(name) + "\" of node " + std::to_string(node);
}

}  // namespace etforge::chakra
