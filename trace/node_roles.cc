#include "etforge/trace/node_roles.h"

#include <algorithm>

#include "etforge/trace/recorded_names.h"

namespace etforge {

NodeRoles::NodeRoles(const Graph& graph)
    : graph_(graph),
      annotations_(graph),
      has_device_(std::ranges::any_of(graph.nodes, &Node::is_device_compute)) {}

NodeRoles::Role NodeRoles::of(const Node& node) const {
  if (is_transfer(node)) return kTransfer;
  if (!node.on_host) return kKernel;
  if (has_device_) return kHost;
  const std::string_view name = graph_.name(node);
  return name == kBetweenOperators || name == kStartOffset || name == kLaunchDelay ? kHost
                                                                                   : kKernel;
}

std::string_view NodeRoles::class_of(const Node& node) {
  const Role role = of(node);
  if (role == kHost) return "host";
  if (role == kKernel) return name_of(annotations_.of(node).op);
  if (node.is_message()) return "send";
  if (node.is_memory()) return node.type == NodeType::kLoad ? "load" : "store";
  return name_of(node.kind);
}

}  // namespace etforge
