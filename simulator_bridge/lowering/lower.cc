#include "etforge/simulator_bridge/lowering/lower.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/simulator_bridge/checks/astra_checks.h"
#include "etforge/simulator_bridge/config/custom_collectives.h"
#include "etforge/simulator_bridge/lowering/chain.h"
#include "etforge/simulator_bridge/lowering/expand.h"
#include "etforge/simulator_bridge/lowering/lowered_sources.h"
#include "etforge/simulator_bridge/lowering/lowering_marks.h"
#include "etforge/simulator_bridge/lowering/relay.h"
#include "etforge/trace/duration.h"

namespace etforge {
namespace {

// New edges go last among a node's own, where undo_lowering() looks for them.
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
  if (!options.config.routes_messages)
    relay_messages(expansion, options.config.shape(), options.folding.limits);
  const bool has_moved_ids =
      std::ranges::any_of(expansion.originals, [](const std::vector<NodeIndex>& originals) {
        return std::ranges::adjacent_find(originals, std::greater()) != originals.end();
      });
  const Chaining chaining = chain(expansion.set, options.config, options.folding);
  const Folding& folding = chaining.folding;

  Lowered lowered{.set = {.graphs = std::vector<Graph>(folding.size()),
                          .graph_of = folding.class_of,
                          .lowered_from = lowered_from,
                          .sources = lowered_sources(source.sources)},
                  .originals = std::vector<std::vector<NodeIndex>>(folding.size())};
  const bool graphs_split = folding.size() > expansion.set.graphs.size();
  parallel_for(folding.size(), [&](std::size_t rank_class) {
    const Rank rank = folding.first_rank[rank_class];
    const GraphIndex expanded = expansion.set.graph_of[rank];
    Graph& graph = lowered.set.graphs[rank_class];
    if (graphs_split) {
      graph = expansion.set.graphs[expanded];
    } else {
      graph = std::move(expansion.set.graphs[expanded]);
    }
    apply(chaining.changes[rank_class], graph);
    mark_lowered(graph, expansion.originals[expanded], source.graph(rank), rank, options.config);
    if (source.outline) lowered.originals[rank_class] = expansion.originals[expanded];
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
  if (has_moved_ids && !options.config.settings[kPerNodeKey].is_null()) {
    lowered.findings.push_back(
        as_warning({code::kAstraConfig,
                    fmt::format("system.json: `{}` names nodes by their ids, but the lowering has "
                                "added nodes and moved the later ids",
                                kPerNodeKey),
                    "take the ids from the written traces"}));
  }
  append(lowered.findings, verify_for_astra(lowered.set, options.config, options.folding));
  return lowered;
}

struct PoolUse {
  Rank most_users = 1;  // Of one pool.
  // Whether all users have one graph and each pool has equally many, so that they act at once.
  bool is_even = true;
};

PoolUse find_pool_use(const TraceSet& set, Rank pool_size) {
  PoolUse use;
  if (pool_size == 1) return use;
  std::vector<bool> is_user;
  is_user.reserve(set.graphs.size());
  for (const Graph& graph : set.graphs) is_user.push_back(uses_remote_memory(graph));
  std::vector<Rank> users(divide_up(set.num_npus(), pool_size));
  for (Rank rank = 0; rank < set.num_npus(); ++rank)
    users[rank / pool_size] += is_user[set.graph_of[rank]] ? 1 : 0;
  use.most_users = std::max<Rank>(std::ranges::max(users), 1);
  use.is_even = use.most_users == 1 || (std::ranges::count(is_user, true) == 1 &&
                                        std::ranges::all_of(users, [&](Rank count) {
                                          return count == 0 || count == use.most_users;
                                        }));
  return use;
}

}  // namespace

bool lowering_keeps_work(const TraceSet& set, const AstraConfig& config) {
  if (config.is_on("roofline-enabled")) return false;
  const auto may_overlap = [](const Node& node) {
    return node.on_host || node.origin == DurationOrigin::kRecorded;
  };
  return std::ranges::none_of(set.graphs, [&](const Graph& graph) {
    return std::ranges::any_of(graph.nodes, may_overlap);
  });
}

Lowered lower(TraceSet source, const AstraConfig& config, const System& system,
              const FoldOptions& options) {
  const Rank num_npus = source.num_npus();
  if (num_npus == 1) {
    // ASTRA-sim needs two NPUs.
    source.graph_of.push_back(1);
    source.graphs.emplace_back();
  }
  const PoolUse pool = find_pool_use(source, system.remote_memory.pool_size(system.shape()));
  Link remote_memory = system.remote_memory.link;
  remote_memory.bandwidth /= pool.most_users;
  Lowered lowered = lower_with(source, num_npus, {config, remote_memory, true, options});
  if (std::ranges::count(lowered.findings, code::kAstraUnnamedGroup, &Diagnostic::code) > 0)
    lowered = lower_with(source, num_npus, {config, remote_memory, false, options});
  if (!pool.is_even) {
    lowered.findings.push_back(
        as_warning({code::kAstraMispriced,
                    fmt::format("loads and stores become waits of a fixed length in ASTRA-sim, so "
                                "each takes as long as if all {} "
                                "that share its remote memory used it at once",
                                count_of(pool.most_users, "NPU")),
                    "the builtin engine shares it only while they do"}));
  }
  return lowered;
}

}  // namespace etforge
