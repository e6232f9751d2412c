#pragma once

#include <cstdint>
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

// Copies a known attribute into `node`, whose type must be set. Returns whether the node now holds
// all of it. If not, the caller keeps it among the extras: it is unknown, repeated or documented,
// or its value is unusable, which the verifier reports.
bool absorb_attribute(const Attribute& attribute, Node& node, NodeLinks& links);

// The form in which `node` holds the attribute `name`; empty if Node has no field for it.
std::optional<AttributeType> form_of(const Node& node, std::string_view name);

}  // namespace etforge
