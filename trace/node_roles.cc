#include "etforge/trace/node_roles.h"

#include <algorithm>

#include "etforge/trace/recorded_names.h"

namespace etforge {

NodeIndex launcher_of(const Graph& graph, NodeIndex index) {
  if (graph.nodes[index].on_host) return index;
  for (const Dependency edge : graph.parents(index)) {
    const Node& parent = graph.nodes[edge.parent()];
    if (edge.is_control() && parent.on_host &&
        graph.name(parent).find("::") != std::string_view::npos)
      return edge.parent();
  }
  return index;
}

std::string without_indices(std::string_view name) {
  std::string rest;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const std::size_t end =
        name[i] == '.' ? std::min(name.find_first_not_of("0123456789", i + 1), name.size()) : i;
    if (end > i + 1 && (end == name.size() || name[end] == '.')) {
      i = end - 1;
    } else {
      rest += name[i];
    }
  }
  return rest;
}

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
