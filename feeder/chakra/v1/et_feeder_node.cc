#include "et_feeder_node.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "etforge/feeder/chakra/attribute_value.h"
#include "etforge/feeder/chakra/v1/node_table.h"

namespace Chakra {
namespace {

using etforge::chakra::attribute_named;
using etforge::chakra::describe_attribute;

[[noreturn]] void refuse(const ChakraProtoMsg::Node& node, std::string_view name,
                         const char* expected) {
  throw std::runtime_error(describe_attribute(name, node.id()) + " is not " + expected);
}

const ChakraProtoMsg::BoolList& involved_dims(const ChakraProtoMsg::Node& node) {
  const auto* attribute = attribute_named(node, "involved_dim");
  if (!attribute) return ChakraProtoMsg::BoolList::default_instance();
  if (!attribute->has_bool_list()) refuse(node, "involved_dim", "a list of bools");
  return attribute->bool_list();
}

}  // namespace

ETFeederNode::ETFeederNode(std::shared_ptr<ChakraProtoMsg::Node> node) : message_(std::move(node)) {
  if (!message_) throw std::invalid_argument("an ETFeederNode needs a message, but got null");
}

std::vector<std::shared_ptr<ETFeederNode>> ETFeederNode::getChildren() const {
  if (!has_table_) return listed_children_;
  const auto table = table_.lock();
  if (!table) {
    throw std::runtime_error("the children of node " + std::to_string(id()) +
                             " were destroyed with its feeder");
  }
  auto children = table->children_of(id());
  for (const auto& child : listed_children_) {
    if (std::ranges::find(children, child) == children.end()) children.push_back(child);
  }
  return children;
}

void ETFeederNode::addChild(std::shared_ptr<ETFeederNode> node) {
  if (std::ranges::find(listed_children_, node) == listed_children_.end()) {
    listed_children_.push_back(std::move(node));
  }
}

std::uint64_t ETFeederNode::integer(const char* attr_name) const {
  const auto* attribute = attribute_named(*message_, attr_name);
  if (!attribute) return 0;
  const auto scalar = etforge::chakra::scalar_of(*attribute);
  if (!scalar) refuse(*message_, attr_name, "an integer");
  return std::visit(
      [&]<typename Value>(const Value& value) -> std::uint64_t {
        if constexpr (std::is_integral_v<Value>) {
          return static_cast<std::uint64_t>(value);
        } else {
          refuse(*message_, attr_name, "an integer");
        }
      },
      *scalar);
}

std::string ETFeederNode::pg_name() const {
  const auto* attribute = attribute_named(*message_, "pg_name");
  if (!attribute) return {};
  if (attribute->value_case() != ChakraProtoMsg::AttributeProto::kStringVal) {
    refuse(*message_, "pg_name", "a string");
  }
  return attribute->string_val();
}

std::uint32_t ETFeederNode::involved_dim_size() const {
  return static_cast<std::uint32_t>(involved_dims(*message_).values_size());
}

bool ETFeederNode::involved_dim(int i) const {
  const ChakraProtoMsg::BoolList& dims = involved_dims(*message_);
  if (i < 0 || i >= dims.values_size()) {
    throw std::out_of_range(describe_attribute("involved_dim", id()) + " has no item " +
                            std::to_string(i));
  }
  return dims.values(i);
}

bool ETFeederNode::has_other_attr(const std::string& attr_name) const {
  static constexpr auto kNotOther = std::to_array<std::string_view>(
      {"is_cpu_op", "num_ops", "tensor_size", "comm_type", "comm_priority", "comm_size", "comm_src",
       "comm_dst", "comm_tag", "pg_name"});
  return std::ranges::find(kNotOther, attr_name) == kNotOther.end() &&
         attribute_named(*message_, attr_name) != nullptr;
}

const ChakraProtoMsg::AttributeProto& ETFeederNode::get_other_attr(
    const std::string& attr_name) const {
  if (!has_other_attr(attr_name)) refuse(*message_, attr_name, "among its other attributes");
  return *attribute_named(*message_, attr_name);
}

}  // namespace Chakra
