#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "et_def.pb.h"

namespace etforge::chakra {
class NodeTable;
}

namespace Chakra {

// A node with the interface of Chakra's first feeder. C++17.
class ETFeederNode {
 public:
  ETFeederNode(std::shared_ptr<ChakraProtoMsg::Node> node);

  // As in the file: data_deps does not shrink as parents finish.
  std::shared_ptr<ChakraProtoMsg::Node> getChakraNode() const { return message_; }

  // The feeder's nodes that have a data dependency on this one, then those given to addChild().
  // Throws std::runtime_error if the node came from a feeder that no longer exists.
  std::vector<std::shared_ptr<ETFeederNode>> getChildren() const;
  // Only lists the child, once. To schedule a new node, see ETFeeder::addNode().
  void addChild(std::shared_ptr<ETFeederNode> node);

  // A list for the caller's use. The feeder leaves it empty, since it resolves every parent.
  void addDepUnresolvedParentID(std::uint64_t node_id) { unresolved_.push_back(node_id); }
  std::vector<std::uint64_t> getDepUnresolvedParentIDs() const { return unresolved_; }
  void setDepUnresolvedParentIDs(const std::vector<std::uint64_t>& ids) { unresolved_ = ids; }

  std::uint64_t id() const { return message_->id(); }
  std::string name() const { return message_->name(); }
  ChakraProtoMsg::NodeType type() const { return message_->type(); }
  // In microseconds.
  std::uint64_t runtime() const { return message_->duration_micros(); }

  // These read an integer of any width, or a bool. An absent attribute is 0, and one of another
  // type throws std::runtime_error.
  bool is_cpu_op() const { return integer("is_cpu_op") != 0; }
  std::uint64_t num_ops() const { return integer("num_ops"); }
  std::uint32_t tensor_loc() const { return static_cast<std::uint32_t>(integer("tensor_loc")); }
  std::uint64_t tensor_size() const { return integer("tensor_size"); }
  ChakraProtoMsg::CollectiveCommType comm_type() const {
    return static_cast<ChakraProtoMsg::CollectiveCommType>(integer("comm_type"));
  }
  std::uint32_t comm_priority() const {
    return static_cast<std::uint32_t>(integer("comm_priority"));
  }
  std::uint64_t comm_size() const { return integer("comm_size"); }
  std::uint32_t comm_src() const { return static_cast<std::uint32_t>(integer("comm_src")); }
  std::uint32_t comm_dst() const { return static_cast<std::uint32_t>(integer("comm_dst")); }
  std::uint32_t comm_tag() const { return static_cast<std::uint32_t>(integer("comm_tag")); }

  // These two are empty if absent, and throw std::runtime_error on a value of another type.
  std::string pg_name() const;
  std::uint32_t involved_dim_size() const;
  // Throws std::out_of_range.
  bool involved_dim(int i) const;

  // Attributes without a getter above, and also tensor_loc and involved_dim.
  bool has_other_attr(const std::string& attr_name) const;
  // Throws std::runtime_error unless has_other_attr().
  const ChakraProtoMsg::AttributeProto& get_other_attr(const std::string& attr_name) const;

  std::string get_inputs_values() const { return message_->inputs().values(); }
  std::string get_inputs_shapes() const { return message_->inputs().shapes(); }
  std::string get_inputs_types() const { return message_->inputs().types(); }
  std::string get_outputs_values() const { return message_->outputs().values(); }
  std::string get_outputs_shapes() const { return message_->outputs().shapes(); }
  std::string get_outputs_types() const { return message_->outputs().types(); }

 private:
  friend class etforge::chakra::NodeTable;

  std::uint64_t integer(const char* attr_name) const;

  std::shared_ptr<ChakraProtoMsg::Node> message_;
  // Children are looked up on demand, since owning them would decode and free whole chains at once.
  std::weak_ptr<etforge::chakra::NodeTable> table_;
  bool has_table_ = false;
  std::vector<std::shared_ptr<ETFeederNode>> listed_children_;
  std::vector<std::uint64_t> unresolved_;
};

}  // namespace Chakra
