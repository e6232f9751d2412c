#include "etforge/analysis/transfer_kind.h"

#include <fmt/format.h>

namespace etforge {

std::optional<TransferKind> TransferKind::of(const Graph& graph, const Node& node) {
  if (node.is_collective())
    return TransferKind{node.type, node.kind, graph.groups[node.link].size()};
  if (node.is_message() || node.is_memory()) return TransferKind{node.type};
  return std::nullopt;
}

std::string_view TransferKind::name() const {
  if (type == NodeType::kCollective) return name_of(collective);
  if (type == NodeType::kLoad || type == NodeType::kStore)
    return type == NodeType::kLoad ? "load" : "store";
  return type == NodeType::kSend ? "send" : "recv";
}

std::string TransferKind::text() const {
  return members == 0 ? std::string(name())
                      : fmt::format("{} over {}", name(), format_count(members));
}

}  // namespace etforge
