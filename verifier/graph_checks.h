#pragma once

#include <functional>
#include <span>
#include <string>

#include "etforge/verifier/finding_log.h"
#include "etforge/verifier/issue_order.h"

namespace etforge {

// One graph with the ranks that share it, for checks that need no other rank.
struct GraphUnderCheck {
  const Graph& graph;
  const IssueOrder& issue_order;
  std::span<const Rank> ranks;
  FindingLog& log;

  // `rank 3, node 7 "name"`, for the lowest rank.
  std::string where(NodeIndex node) const;
  // Reports "<where> <what>".
  void report(std::string_view code, std::string_view variant, NodeIndex node,
              std::string_view what, std::string_view hint = {},
              Severity severity = Severity::kError) const;
};

// Runs `check` on every graph, in parallel.
Diagnostics check_each_graph(const TraceSet& set, const IssueOrders& issue_orders,
                             const std::function<void(const GraphUnderCheck&)>& check);

// Checks ids, edges, attributes and peers, and the order of collectives on each group.
void check_graph(const GraphUnderCheck& subject, Rank num_npus);

// Reports missing or truncated files, and groups that are unknown, invalid or used by non-members.
Diagnostics check_files_and_groups(const TraceSet& set);

}  // namespace etforge
