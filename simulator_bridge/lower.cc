#include "etforge/simulator_bridge/lower.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/simulator_bridge/astra_checks.h"
#include "etforge/simulator_bridge/chain.h"
#include "etforge/simulator_bridge/expand.h"
#include "etforge/simulator_bridge/lowering_marks.h"

namespace etforge {
namespace {

// New edges go last among a node's own, where raise() looks for them.
void apply(const Chaining::Changes& changes, Graph& graph) {
  for (const auto& [node, tag] : changes.tags) graph.nodes[node].tag = tag;
  if (changes.edges.empty()) return;
  std::vector<Dependency> dependencies;
  dependencies.reserve(graph.dependencies.size() + changes.edges.size());
  auto added = changes.edges.begin();
  std::uint32_t next = 0;
  for (NodeIndex node = 0; node < graph.size(); ++node) {
    for (; next < graph.dependency_starts[node + 1]; ++next)
      dependencies.push_back(graph.dependencies[next]);
    if (added != changes.edges.end() && added->first == node)
      dependencies.emplace_back((added++)->second);
    graph.dependency_starts[node + 1] = static_cast<std::uint32_t>(dependencies.size());
  }
  graph.dependencies = std::move(dependencies);
}

Lowered lower_with(const TraceSet& source, Rank lowered_from, const ExpandOptions& options) {
  Expansion expansion = expand(source, options);
  const Chaining chaining = chain(expansion.set, options.config, options.folding);
  const Folding& folding = chaining.folding;

  Lowered lowered{.set = {.graphs = std::vector<Graph>(folding.size()),
                          .graph_of = folding.class_of,
                          .lowered_from = lowered_from}};
  const bool graphs_split = folding.size() > expansion.set.graphs.size();
  parallel_for(folding.size(), [&](std::size_t owner) {
    const Rank rank = folding.first_rank[owner];
    const GraphIndex expanded = expansion.set.graph_of[rank];
    Graph& graph = lowered.set.graphs[owner];
    if (graphs_split) {
      graph = expansion.set.graphs[expanded];
    } else {
      graph = std::move(expansion.set.graphs[expanded]);
    }
    apply(chaining.changes[owner], graph);
    mark_lowered(graph, expansion.originals[expanded], source.graph(rank), options.config);
  });

  if (expansion.hidden_host_time > 0) {
    const auto average = static_cast<Nanoseconds>(expansion.hidden_host_time / lowered_from);
    lowered.findings.push_back(as_warning(
        {code::kHiddenHostTime,
         fmt::format(
             "ASTRA-sim cannot run host nodes beside the device, so {} a rank of host time that "
             "overlaps device work is left out; the rest counts as compute",
             format_time(average))}));
  }
  append(lowered.findings, verify_for_astra(lowered.set, options.config, options.folding));
  return lowered;
}

}  // namespace

Lowered lower(TraceSet source, const AstraConfig& config, const Link& remote_memory,
              const FoldOptions& options) {
  const Rank num_npus = source.num_npus();
  if (num_npus == 1) {
    // ASTRA-sim needs two NPUs.
    source.graph_of.push_back(1);
    source.graphs.emplace_back();
  }
  Lowered lowered = lower_with(source, num_npus, {config, remote_memory, true, options});
  if (std::ranges::count(lowered.findings, code::kAstraUnnamedGroup, &Diagnostic::code) == 0)
    return lowered;
  return lower_with(source, num_npus, {config, remote_memory, false, options});
}

}  // namespace etforge
