#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "et_def.pb.h"

// Attributes of protobuf's generated messages.
namespace etforge::chakra {

using Scalar = std::variant<double, float, std::int32_t, std::int64_t, std::uint32_t, std::uint64_t,
                            bool, std::string>;

// Empty for a list, and for an attribute without a value.
std::optional<Scalar> scalar_of(const ChakraProtoMsg::AttributeProto& attribute);

const ChakraProtoMsg::AttributeProto* attribute_named(const ChakraProtoMsg::Node& node,
                                                      std::string_view name);

// `the attribute "comm_size" of node 7`, for messages.
std::string describe_attribute(std::string_view name, std::uint64_t node);

}  // namespace etforge::chakra
