#include "et_feeder_node.h"

#include <stdexcept>
#include <typeinfo>

#include "et_feeder.h"
#include "etforge/feeder/chakra/attribute_value.h"

namespace Chakra::FeederV3 {
namespace {

using etforge::chakra::describe_attribute;

// The type that Chakra throws, with a message that std::bad_cast cannot carry.
class WrongType : public std::bad_cast {
 public:
  explicit WrongType(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

}  // namespace

NodeId ETFeederNode::id() const {
  if (!message_) feeder_->index_of(id_);  // Refuses an unknown id without decoding a known one.
  return id_;
}

const ChakraNode& ETFeederNode::message() const {
  if (!message_) message_ = feeder_->message_of(id_);
  return *message_;
}

const ChakraAttr* ETFeederNode::find(const std::string& attr_name) const {
  return etforge::chakra::attribute_named(message(), attr_name);
}

const ChakraAttr& ETFeederNode::require(const std::string& attr_name) const {
  const ChakraAttr* attr = find(attr_name);
  if (!attr) throw std::runtime_error(describe_attribute(attr_name, id_) + " is absent");
  return *attr;
}

bool ETFeederNode::get_attr_msg(const std::string& attr_name, const ChakraAttr** attr) const {
  const ChakraAttr* found = find(attr_name);
  if (found) *attr = found;
  return found != nullptr;
}

ETFeederNode::Scalar ETFeederNode::scalar(const ChakraAttr& attr) const {
  if (auto value = etforge::chakra::scalar_of(attr)) return std::move(*value);
  throw std::invalid_argument(describe_attribute(attr.name(), id_) +
                              " is not a single value; read it with get_attr_msg()");
}

void ETFeederNode::refuse_cast(const ChakraAttr& attr) const {
  const std::string field(ChakraAttr::descriptor()->FindFieldByNumber(attr.value_case())->name());
  throw WrongType(describe_attribute(attr.name(), id_) + " is stored as " + field +
                  ", which does not convert to the type asked for");
}

std::string ETFeederNode::get_inputs_values(const std::string& default_value) const {
  return message().has_inputs() ? message().inputs().values() : default_value;
}

std::string ETFeederNode::get_inputs_shapes(const std::string& default_value) const {
  return message().has_inputs() ? message().inputs().shapes() : default_value;
}

std::string ETFeederNode::get_inputs_types(const std::string& default_value) const {
  return message().has_inputs() ? message().inputs().types() : default_value;
}

std::string ETFeederNode::get_outputs_values(const std::string& default_value) const {
  return message().has_outputs() ? message().outputs().values() : default_value;
}

std::string ETFeederNode::get_outputs_shapes(const std::string& default_value) const {
  return message().has_outputs() ? message().outputs().shapes() : default_value;
}

std::string ETFeederNode::get_outputs_types(const std::string& default_value) const {
  return message().has_outputs() ? message().outputs().types() : default_value;
}

}  // namespace Chakra::FeederV3
