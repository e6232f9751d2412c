#pragma once

#include <cstdint>

#include "et_def.pb.h"

namespace Chakra::FeederV3 {

using NodeId = std::uint64_t;
using ETFeederId = std::uint64_t;
using ChakraAttr = ChakraProtoMsg::AttributeProto;
using ChakraGlobalMetadata = ChakraProtoMsg::GlobalMetadata;
using ChakraNode = ChakraProtoMsg::Node;

// Whether get_attr<T>() insists on the stored type unless told otherwise.
inline constexpr bool DEFAULT_STRICT_TYPING = false;

// The edges that ETFeeder obeys.
inline constexpr bool RESOLVE_DATA_DEPS = true;
inline constexpr bool RESOLVE_CTRL_DEPS = true;

}  // namespace Chakra::FeederV3
