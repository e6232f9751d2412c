#include "etforge/driver/outline.h"

#include <numeric>

#include "etforge/base/parallel.h"
#include "etforge/cost/cost_model.h"
#include "etforge/simulator_bridge/lowering/lower.h"

namespace etforge {
namespace {

void fill_in_all(TraceSet& set, const Limits& limits) {
  std::vector<Rank> ranks(set.num_npus());
  std::iota(ranks.begin(), ranks.end(), 0);
  check_nodes_held(set, ranks, limits);
  std::vector<Graph> graphs(ranks.size());
  parallel_for(graphs.size(), [&](std::size_t rank) {
    graphs[rank] = set.graph(rank);
    set.outline->fill_in(rank, graphs[rank]);
  });
  set.graphs = std::move(graphs);
  set.graph_of = std::move(ranks);
  set.outline.reset();
}

}  // namespace

void give_durations(TraceSet& set, const Platform& platform, Target target, const Limits& limits,
                    bool allows_outline) {
  const Imperfections& imperfections = platform.system.imperfections;
  const bool all_differ =
      set.outline || (imperfections.jitter > 0 && set.total_nodes() >= kFewestNodesOfOutline);
  const bool is_outline = allows_outline && all_differ &&
                          (target == Target::kChakra || lowering_keeps_work(set, platform.astra));
  if (set.outline && !is_outline) fill_in_all(set, limits);
  model_durations(set, platform.system);
  if (!is_outline) {
    bake_durations(set, imperfections, limits);
    return;
  }
  const Outline inner = set.outline.value_or(Outline());
  set.outline =
      Outline{[fill_in = inner.fill_in, system = platform.system](Rank rank, Graph& graph) {
                if (fill_in) {
                  fill_in(rank, graph);
                  model_durations(graph, system);
                }
                bake_durations(graph, system.imperfections.pace_of(rank));
              },
              inner.identity};
}

Outline lowered_outline(TraceSet source, const TraceSet& lowered,
                        std::vector<std::vector<NodeIndex>> originals) {
  const std::uint64_t identity = source.outline->identity;
  return {[source = std::make_shared<const TraceSet>(std::move(source)),
           graph_of = lowered.graph_of, originals = std::move(originals)](Rank rank, Graph& graph) {
            Graph own = source->graph(rank);
            source->outline->fill_in(rank, own);
            for (NodeIndex place = 0; place < graph.size(); ++place) {
              const NodeIndex index = originals[graph_of[rank]][place];
              if (index == kNoNode || own.nodes[index].type != NodeType::kCompute) continue;
              copy_work(own, index, graph, place);
              graph.nodes[place].forms = standard_forms(graph.nodes[place]);
            }
          },
          identity};
}

}  // namespace etforge
