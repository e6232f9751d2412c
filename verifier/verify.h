#pragma once

#include <functional>
#include <memory>

#include "etforge/verifier/graph_checks.h"
#include "etforge/verifier/matching.h"

namespace etforge {

// Further checks, for a consumer with needs of its own.
struct ExtraChecks {
  std::function<void(const GraphUnderCheck&)> on_graph;
  // Called only for a set that is known to run. Ranks of a class may share only a skeleton.
  std::function<Diagnostics(const Matching&)> on_matched;
  // If set, it gets the matching of a set that runs. Ranks of a class then share their graph.
  std::unique_ptr<const Matching>* keep_matching = nullptr;
};

// Finds what would keep the set from running to its end: first on each rank alone, then between
// ranks, then by playing them all. A stage is skipped if an error would make it meaningless.
Diagnostics verify(const TraceSet& set, const FoldOptions& options = {},
                   const ExtraChecks& extra = {});

// Only those errors of each rank by itself that leave its calls or their order unknown.
Diagnostics check_ranks_alone(const TraceSet& set, const IssueOrders& issue_orders);

// One rank's file can be checked by itself, but not run.
void require_all_ranks(Diagnostics& findings);

}  // namespace etforge
