#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "etforge/trace/attribute.h"
#include "etforge/trace/axis.h"
#include "etforge/trace/node.h"

// The attributes that have a field in Node.
namespace etforge {

// Values that need the graph or the rank before they can go into a node.
struct NodeLinks {
  std::optional<Rank> own_rank;  // Given by the caller, where it is known.
  std::int64_t peer = 0;
  std::string_view group_name;
};

// These are inline because the reader spends most of its time here.
namespace node_attributes {

using Form = AttributeType AttributeForms::*;

inline Form find_form(const Node& node, std::string_view name) {
  if (name == schema::kIsCpuOp) return &AttributeForms::on_host;
  if (!node.is_communication()) {
    const bool is_compute = node.type == NodeType::kCompute;
    if (is_compute && name == schema::kNumOps) return &AttributeForms::work;
    if ((is_compute || node.is_memory()) && name == schema::kTensorSize) {
      return &AttributeForms::bytes;
    }
    return nullptr;
  }
  if (name == schema::kCommSize) return &AttributeForms::bytes;
  if (node.type == NodeType::kCollective) {
    if (name == schema::kCommType) return &AttributeForms::work;
    return name == schema::kPgName ? &AttributeForms::link : nullptr;
  }
  const bool sends = node.type == NodeType::kSend;
  if (name == schema::kCommDst) return sends ? &AttributeForms::link : &AttributeForms::self;
  if (name == schema::kCommSrc) return sends ? &AttributeForms::self : &AttributeForms::link;
  return name == schema::kCommTag ? &AttributeForms::tag : nullptr;
}

inline bool store(Form form, const Attribute& attribute, Node& node, NodeLinks& links) {
  const bool is_collective = node.type == NodeType::kCollective;
  if (attribute.is_list) return false;
  if (form == &AttributeForms::link && is_collective) {
    if (attribute.is_string()) links.group_name = attribute.payload;
    return attribute.is_string();
  }
  if (form == &AttributeForms::on_host) {
    if (!is_integer(attribute.type) && attribute.type != AttributeType::kBool) return false;
    node.on_host = attribute.bits != 0;
    return true;
  }
  const std::optional<WideInteger> wide = attribute.integer();
  if (!wide || *wide > std::numeric_limits<std::int64_t>::max()) return false;
  const auto value = static_cast<std::int64_t>(*wide);
  if (form == &AttributeForms::self) return links.own_rank && value == *links.own_rank;
  if (form == &AttributeForms::link) {
    links.peer = value;
  } else if (form == &AttributeForms::tag) {
    node.tag = value;
  } else if (value < 0) {
    return false;
  } else if (form == &AttributeForms::bytes) {
    node.bytes = static_cast<Bytes>(value);
  } else if (is_collective) {
    if (value >= kCollectiveKinds) return false;
    node.kind = static_cast<CollectiveKind>(value);
  } else {
    node.flops = static_cast<Flops>(value);
  }
  return true;
}

}  // namespace node_attributes

// Copies a known attribute into `node`, whose type must be set. Returns whether the node now holds
// all of it. If not, the caller keeps it among the extras: it is unknown, repeated or documented,
// or its value is unusable, which the verifier reports.
[[gnu::flatten]] inline bool absorb_attribute(const Attribute& attribute, Node& node,
                                              NodeLinks& links) {
  const auto form = node_attributes::find_form(node, attribute.name);
  if (!form || present(node.forms.*form) || !node_attributes::store(form, attribute, node, links))
    return false;
  node.forms.*form = attribute.has_doc ? AttributeType::kInExtras : attribute.type;
  return !attribute.has_doc;
}

// The form in which `node` holds the attribute `name`; empty if Node has no field for it.
inline std::optional<AttributeType> form_of(const Node& node, std::string_view name) {
  const auto form = node_attributes::find_form(node, name);
  return form ? std::optional(node.forms.*form) : std::nullopt;
}

}  // namespace etforge
