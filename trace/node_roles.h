// What a node's time is spent on.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "etforge/trace/annotations.h"

namespace etforge {

// Whether the node's time is spent moving data. A host's record of a call does not count.
inline bool is_transfer(const Node& node) {
  return (node.is_communication() || node.is_memory()) && !(node.on_host && node.stands_alone);
}

// Returns the operator that launched a recorded kernel, or else the node itself.
NodeIndex launcher_of(const Graph& graph, NodeIndex index);

// Drops the numbers of layers and micro-batches, so that "fwd.0.layer.3.qkv" is "fwd.layer.qkv".
std::string without_indices(std::string_view name);

// Tells a rank's work from what its host spends on driving it. A run without a device works on the
// host, so there the host has only the time outside all operators.
class NodeRoles {
 public:
  enum Role : std::uint8_t { kKernel, kHost, kTransfer };

  explicit NodeRoles(const Graph& graph);

  Role of(const Node& node) const;
  // Such as "matmul", "all_reduce", "send" or "host".
  std::string_view class_of(const Node& node);

 private:
  const Graph& graph_;
  AnnotationCache annotations_;
  bool has_device_;
};

}  // namespace etforge
