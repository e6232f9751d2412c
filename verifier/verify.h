#pragma once

#include <functional>
#include <memory>

#include "etforge/verifier/graph_checks.h"
#include "etforge/verifier/matching.h"

namespace etforge {

// Further checks, for a consumer with needs of its own.
struct ExtraChecks {
  std::function<void(const GraphUnderCheck&)> on_graph;
  // Called only for a set that can finish. Ranks of a class may share only a dependency structure.
  std::function<Diagnostics(const Matching&)> on_matched;
  // If set, this receives the matching of a set that can finish. Each class then has one graph.
  std::unique_ptr<const Matching>* keep_matching = nullptr;
};

// Finds what would keep the set from finishing: first on each rank alone, then between ranks, then
// in a dry run of all. A stage is skipped if an earlier error would make it meaningless. Findings
// about the nodes of a workload point at its lines.
Diagnostics verify(const TraceSet& set, const FoldOptions& options = {},
                   const ExtraChecks& extra = {});

// Checks each rank by itself, and returns only the errors that would prevent matching.
Diagnostics check_ranks_alone(const TraceSet& set, const IssueOrders& issue_orders);

// Turns missing-rank warnings into errors: one rank's file can be checked alone, but not run.
void require_all_ranks(Diagnostics& findings);

}  // namespace etforge
