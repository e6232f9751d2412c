#include "etforge/simulator_bridge/prepare.h"

#include <fmt/format.h>

#include "etforge/feeder/verify.h"
#include "etforge/simulator_bridge/astra_checks.h"
#include "etforge/simulator_bridge/cost_model.h"
#include "etforge/simulator_bridge/lower.h"
#include "etforge/simulator_bridge/lowering_marks.h"

namespace etforge {
namespace {

// Chakra's converter leaves these in every trace, on nodes that it has dropped.
Diagnostics drop_dangling_control_dependencies(TraceSet& set) {
  FindingLog log;
  const std::vector<std::vector<Rank>> ranks = set.ranks_by_graph();
  for (GraphIndex i = 0; i < set.graphs.size(); ++i) {
    Graph& graph = set.graphs[i];
    std::erase_if(graph.dangling, [&](const DanglingDependency& edge) {
      if (!edge.is_control) return false;
      log.add(code::kDroppedDependency, "", ranks[i], [&] {
        return as_warning(
            {.message = fmt::format("dropped the dangling control dependency of rank {}, {} on "
                                    "node {}, which is not in the file",
                                    ranks[i][0], describe_node(graph, edge.node), edge.missing),
             .nodes = {graph.nodes[edge.node].id}});
      });
      return true;
    });
  }
  return std::move(log).finish();
}

}  // namespace

std::string_view name_of(Target target) {
  return target == Target::kAstraSim ? "astra-sim" : "chakra";
}

Prepared prepare(TraceSet set, const Platform& platform, Target target,
                 const FoldOptions& options) {
  Diagnostics findings = drop_dangling_control_dependencies(set);
  if (set.lowered_from != 0) {
    // Raising would hide damage to the files.
    if (Diagnostics stored = verify(set, options); has_errors(stored))
      return {std::move(set), std::move(stored)};
    set = raise(std::move(set));
  }
  append(findings, verify(set, options));
  for (Diagnostic& finding : findings) {
    if (finding.code == code::kMissingRank) finding.severity = Severity::kError;
  }
  if (target == Target::kAstraSim) {
    // The lowering repairs these.
    std::erase_if(findings,
                  [](const Diagnostic& finding) { return finding.code == code::kInvalidNode; });
    for (Diagnostic& finding : findings) {
      if (finding.code == code::kUnorderedCollectives)
        finding.hint = "the traces for ASTRA-sim put them in one order";
    }
    if (Diagnostics faults = check_astra_config(platform.astra); has_errors(faults))
      append(findings, std::move(faults));
  }
  if (has_errors(findings)) return {std::move(set), std::move(findings)};

  model_durations(set, platform.system.device);
  if (target == Target::kChakra) return {std::move(set), std::move(findings)};
  Lowered lowered = lower(std::move(set), platform.astra, platform.system.remote_memory, options);
  append(findings, std::move(lowered.findings));
  return {std::move(lowered.set), std::move(findings)};
}

}  // namespace etforge
