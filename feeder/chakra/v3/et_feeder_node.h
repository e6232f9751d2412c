#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <variant>

#include "common.h"

namespace Chakra {
namespace FeederV3 {

class ETFeeder;

// A handle on one node, which is decoded when first read. Its feeder must outlive its use. C++17.
class ETFeederNode {
 public:
  ETFeederNode(ETFeeder& etfeeder, NodeId node_id) : feeder_(&etfeeder), id_(node_id) {}

  NodeId id() const;
  std::string name() const { return message().name(); }
  ChakraProtoMsg::NodeType type() const { return message().type(); }
  // In microseconds.
  std::uint64_t runtime() const { return message().duration_micros(); }

  bool has_attr(const std::string& attr_name) const { return find(attr_name) != nullptr; }
  // Throws std::runtime_error if absent.
  ChakraAttr get_attr_msg(const std::string& attr_name) const { return require(attr_name); }
  // False if absent. The attribute lives as long as this handle.
  bool get_attr_msg(const std::string& attr_name, const ChakraAttr** attr) const;
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): Chakra's signature
  ChakraAttr::ValueCase get_attr_type(const ChakraAttr& attr) const { return attr.value_case(); }

  // Unless `strict_type`, an integer or bool converts to any number or enum as by static_cast, and
  // float and double to each other. Any other mismatch throws std::bad_cast, and a list
  // std::invalid_argument; T = ChakraAttr takes everything.
  template <typename T>
  T get_attr(const ChakraAttr& attr, bool strict_type = DEFAULT_STRICT_TYPING) const;
  // Throws std::runtime_error if absent.
  template <typename T>
  T get_attr(const std::string& attr_name) const {
    return get_attr<T>(require(attr_name));
  }
  template <typename T>
  T get_attr(const std::string& attr_name, const T& default_value) const {
    const ChakraAttr* attr = find(attr_name);
    return attr ? get_attr<T>(*attr) : default_value;
  }

  // These are 0 if absent, unless given another default.
  bool is_cpu_op() const { return is_cpu_op<bool>(); }
  std::uint32_t tensor_loc() const { return tensor_loc<std::uint32_t>(); }
  std::uint32_t comm_priority() const { return comm_priority<std::uint32_t>(); }
  template <typename T>
  T is_cpu_op(const T& default_value = T()) const {
    return get_attr<T>("is_cpu_op", default_value);
  }
  template <typename T>
  T tensor_loc(const T& default_value = T()) const {
    return get_attr<T>("tensor_loc", default_value);
  }
  template <typename T>
  T comm_priority(const T& default_value = T()) const {
    return get_attr<T>("comm_priority", default_value);
  }

  // These throw std::runtime_error if absent, unless given a default.
  std::uint64_t num_ops() const { return num_ops<std::uint64_t>(); }
  std::uint64_t tensor_size() const { return tensor_size<std::uint64_t>(); }
  ChakraProtoMsg::CollectiveCommType comm_type() const {
    return comm_type<ChakraProtoMsg::CollectiveCommType>();
  }
  std::uint64_t comm_size() const { return comm_size<std::uint64_t>(); }
  std::uint32_t comm_src() const { return comm_src<std::uint32_t>(); }
  std::uint32_t comm_dst() const { return comm_dst<std::uint32_t>(); }
  std::uint32_t comm_tag() const { return comm_tag<std::uint32_t>(); }
#define ETFORGE_REQUIRED_ATTRIBUTE(getter)      \
  template <typename T>                         \
  T getter() const {                            \
    return get_attr<T>(#getter);                \
  }                                             \
  template <typename T>                         \
  T getter(const T& default_value) const {      \
    return get_attr<T>(#getter, default_value); \
  }
  ETFORGE_REQUIRED_ATTRIBUTE(num_ops)
  ETFORGE_REQUIRED_ATTRIBUTE(tensor_size)
  ETFORGE_REQUIRED_ATTRIBUTE(comm_type)
  ETFORGE_REQUIRED_ATTRIBUTE(comm_size)
  ETFORGE_REQUIRED_ATTRIBUTE(comm_src)
  ETFORGE_REQUIRED_ATTRIBUTE(comm_dst)
  ETFORGE_REQUIRED_ATTRIBUTE(comm_tag)
  ETFORGE_REQUIRED_ATTRIBUTE(pg_name)
#undef ETFORGE_REQUIRED_ATTRIBUTE

  // The default is for a node that has no inputs, or no outputs, at all.
  std::string get_inputs_values(const std::string& default_value = "") const;
  std::string get_inputs_shapes(const std::string& default_value = "") const;
  std::string get_inputs_types(const std::string& default_value = "") const;
  std::string get_outputs_values(const std::string& default_value = "") const;
  std::string get_outputs_shapes(const std::string& default_value = "") const;
  std::string get_outputs_types(const std::string& default_value = "") const;

 private:
  using Scalar = std::variant<double, float, std::int32_t, std::int64_t, std::uint32_t,
                              std::uint64_t, bool, std::string>;

  const ChakraNode& message() const;
  const ChakraAttr* find(const std::string& attr_name) const;
  const ChakraAttr& require(const std::string& attr_name) const;
  Scalar scalar(const ChakraAttr& attr) const;
  [[noreturn]] void refuse_cast(const ChakraAttr& attr) const;

  ETFeeder* feeder_;
  NodeId id_;
  mutable std::shared_ptr<const ChakraNode> message_;
};

template <typename T>
T ETFeederNode::get_attr(const ChakraAttr& attr, [[maybe_unused]] bool strict_type) const {
  if constexpr (std::is_same_v<T, ChakraAttr>) {
    return attr;
  } else {
    const auto convert = [&](const auto& value) -> T {
      using Stored = std::decay_t<decltype(value)>;
      constexpr bool kConverts =
          std::is_integral_v<Stored>
              ? std::is_arithmetic_v<T> || std::is_enum_v<T>
              : std::is_floating_point_v<Stored> && std::is_floating_point_v<T>;
      if constexpr (std::is_same_v<Stored, T>) {
        return value;
      } else {
        if constexpr (kConverts) {
          if (!strict_type) return static_cast<T>(value);
        }
        refuse_cast(attr);
      }
    };
    return std::visit(convert, scalar(attr));
  }
}

}  // namespace FeederV3

using ETFeederNode = FeederV3::ETFeederNode;

}  // namespace Chakra
