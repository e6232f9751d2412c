#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "etforge/trace/graph.h"

namespace etforge {

// A sort of transfer, such as an all-reduce over 8 ranks.
struct TransferKind {
  NodeType type = NodeType::kCollective;
  CollectiveKind collective = CollectiveKind::kAllReduce;
  Rank members = 0;  // 0 unless it is a collective.

  // Empty for a node that moves nothing.
  static std::optional<TransferKind> of(const Graph& graph, const Node& node);
  std::string_view name() const;  // "all_reduce", "send"
  std::string text() const;       // "all_reduce over 8"

  auto operator<=>(const TransferKind&) const = default;
};

}  // namespace etforge
