#include "etforge/analysis/report/shown_ranks.h"

#include <algorithm>
#include <map>
#include <set>

#include "etforge/trace/model_facts.h"

namespace etforge {
namespace {

std::set<std::uint32_t> pipeline_peers(const Graph& graph) {
  std::set<std::uint32_t> peers;
  AnnotationCache annotations(graph);
  for (const Node& node : graph.nodes) {
    if (node.is_message() && annotations.of(node).axis == "pp") peers.insert(node.link);
  }
  return peers;
}

}  // namespace

std::vector<Rank> representative_ranks(const Simulation& simulation, std::span<const Rank> wanted,
                                       std::size_t most) {
  const TraceSet& set = *simulation.set;
  const Folding& folding = simulation.matching->folding();
  std::map<ClassIndex, Rank> chosen;
  const auto add_evenly = [&](std::vector<Rank> candidates) {
    std::erase_if(candidates, [&](Rank rank) { return chosen.contains(folding.class_of[rank]); });
    const std::size_t count = std::min(candidates.size(), most - chosen.size());
    for (std::size_t i = 0; i < count; ++i) {
      const Rank rank = candidates[count == 1 ? 0 : i * (candidates.size() - 1) / (count - 1)];
      chosen.emplace(folding.class_of[rank], rank);
    }
  };
  add_evenly({wanted.begin(), wanted.end()});

  const std::vector<Rank> recorded = recorded_ranks_by_graph(set);
  std::vector<bool> is_seen(set.graphs.size());
  std::vector<Rank> of_graphs;
  std::vector<Rank> of_classes;
  for (const Rank rank : simulation.sample.empty() ? folding.first_rank : simulation.sample) {
    const GraphIndex graph = set.graph_of[rank];
    const bool is_added_idler = rank >= set.working_npus();
    if (recorded[graph] == 0 || is_added_idler) continue;
    (is_seen[graph] ? of_classes : of_graphs).push_back(rank);
    is_seen[graph] = true;
  }
  add_evenly(std::move(of_graphs));
  add_evenly(std::move(of_classes));

  std::vector<Rank> ranks;
  ranks.reserve(chosen.size());
  for (const auto& [rank_class, rank] : chosen) ranks.push_back(rank);
  std::ranges::sort(ranks);
  return ranks;
}

std::vector<std::optional<Rank>> pipeline_stages(const TraceSet& set, std::span<const Rank> ranks) {
  std::map<GraphIndex, std::set<std::uint32_t>> known;
  const auto peers_of = [&](Rank rank) -> const std::set<std::uint32_t>& {
    const auto [entry, is_new] = known.try_emplace(set.graph_of[rank]);
    if (is_new) entry->second = pipeline_peers(set.graph(rank));
    return entry->second;
  };
  // Take the nearest, since an interleaved pipeline's last stage also sends to its first.
  const auto peer_below = [&](Rank rank) {
    std::optional<Rank> nearest;
    for (const std::uint32_t index : peers_of(rank)) {
      const auto peer = static_cast<Rank>(set.graph(rank).peers[index].of(rank));
      if (peer < rank) nearest = std::max(nearest.value_or(0), peer);
    }
    return nearest;
  };
  std::vector<std::optional<Rank>> stages(ranks.size());
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (peers_of(ranks[i]).empty()) continue;
    Rank stage = 0;
    for (std::optional<Rank> at = peer_below(ranks[i]); at; at = peer_below(*at)) ++stage;
    stages[i] = stage;
  }
  return stages;
}

}  // namespace etforge
