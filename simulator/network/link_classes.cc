#include "etforge/simulator/network/link_classes.h"

#include <bit>
#include <bitset>
#include <unordered_map>

#include "etforge/base/colours.h"
#include "etforge/cost/network_costs.h"
#include "etforge/simulator/group_traits.h"
#include "etforge/trace/duration.h"

namespace etforge {
namespace {

// What a graph's modelled transfers use.
struct UsedLinks {
  explicit UsedLinks(const Graph& graph)
      : patterns(graph.groups.size()), is_sent_to(graph.peers.size()) {
    std::vector<std::bitset<kCollectiveKinds>> kinds(graph.groups.size());
    for (const Node& node : graph.nodes) {
      if (node.type == NodeType::kSend && !has_own_time(node)) is_sent_to[node.link] = true;
      if (!node.is_collective() || has_own_time(node) ||
          kinds[node.link][static_cast<std::size_t>(node.kind)])
        continue;
      kinds[node.link].set(static_cast<std::size_t>(node.kind));
      for (const Pattern pattern : patterns_of(node.kind))
        patterns[node.link].set(static_cast<std::size_t>(pattern));
    }
  }

  std::vector<std::bitset<kPatterns>> patterns;  // By group.
  std::vector<bool> is_sent_to;                  // By peer.
};

// The flows that one job may have.
class JobFlows {
 public:
  JobFlows(JobOnFabric& job, std::size_t number)
      : set_(job.set),
        paths_(job.paths),
        options_(job.folding),
        number_(number),
        of_rank_(set_.num_npus()),
        rank_colours_(add_colours(set_.num_npus(), options_)) {
    const TraceSet& set = job.set;
    const GroupCatalogue catalogue(set);
    const std::vector<UsedLinks> used(set.graphs.begin(), set.graphs.end());
    for (Rank rank = 0; rank < set.num_npus(); ++rank) {
      const GraphIndex graph = set.graph_of[rank];
      for (std::size_t peer = 0; peer < used[graph].is_sent_to.size(); ++peer) {
        if (used[graph].is_sent_to[peer]) add_messages(rank, peer);
      }
      for (std::size_t group = 0; group < used[graph].patterns.size(); ++group)
        add_group(rank, catalogue.ordinals(graph)[group], set.graph(rank).groups[group],
                  used[graph].patterns[group]);
    }
  }

  // Folds the ranks by the channels that they use, and adds their flows to `next`, the channels'
  // next colours. Returns whether any ranks are still alike.
  bool refine(const std::vector<std::uint64_t>& channel_colours, std::vector<std::uint64_t>& next) {
    colour_flows(channel_colours);
    for (Rank rank = 0; rank < set_.num_npus(); ++rank) {
      for (const std::size_t flow : of_rank_[rank])
        (*rank_colours_)[rank] = mix(mix((*rank_colours_)[rank], 0), flows_[flow].colour);
    }
    const Folding folding = fold(set_, options_);
    colour_channels(folding, next);
    return folding.size() < set_.num_npus();
  }

 private:
  // The messages from a rank to a peer, or one pattern of a group.
  struct PossibleFlow {
    PathLayout layout;
    Rank first_rank;
    std::uint64_t role;  // Tells apart the flows that start at one rank.
    std::uint64_t colour = 0;
  };

  void add_messages(Rank rank, std::size_t peer) {
    of_rank_[rank].push_back(flows_.size());
    flows_.push_back(
        {paths_.of_message(rank, static_cast<Rank>(set_.graph(rank).peers[peer].of(rank))), rank,
         mix(peer, kPatterns)});
  }

  void add_group(Rank rank, std::uint32_t ordinal, const Group& group,
                 std::bitset<kPatterns> patterns) {
    const Rank first = group.member(rank, 0);
    for (unsigned pattern = 0; pattern < kPatterns; ++pattern) {
      if (!patterns[pattern]) continue;
      const std::uint64_t role = mix(mix(ordinal, 0), pattern);
      const auto [known, is_new] = of_groups_.try_emplace(mix(role, first), flows_.size());
      of_rank_[rank].push_back(known->second);
      if (!is_new) continue;
      // Groups whose members lie differently in their machines take different times.
      const std::vector<Rank> members = group.members(rank);
      const Rank machine = paths_.fabric().machine_size;
      std::uint64_t lie = 0;
      for (const Footprint::Level& level :
           Footprint::of(paths_.npus_of(members), paths_.shape()).levels) {
        for (const std::uint64_t value : {level.dimension, std::size_t{level.fanout},
                                          std::size_t{level.joins}, std::size_t{level.rails}})
          lie = mix(mix(lie, machine), value);
        if (paths_.fabric().torus.count() > 0) lie = mix(lie, level.spacing);
      }
      flows_.push_back(
          {paths_.of_group(members, static_cast<Pattern>(pattern)), first, mix(role, lie)});
    }
  }

  // Calls use(channel, what the flow puts on it).
  template <typename Use>
  static void for_each_use(const PathLayout& layout, Use use) {
    for (const auto& [channel, amount] : layout.loads)
      use(channel, std::bit_cast<std::uint32_t>(amount));
    for (const Channel channel : layout.in_machines) use(channel, ~0U);
  }

  void colour_flows(const std::vector<std::uint64_t>& channel_colours) {
    for (PossibleFlow& flow : flows_) {
      flow.colour = mix(mix(flow.role, flow.layout.latency),
                        std::bit_cast<std::uint32_t>(flow.layout.largest_flow));
      for_each_use(flow.layout, [&](Channel channel, std::uint32_t amount) {
        flow.colour += mix(mix(amount, 0), channel_colours[channel]);
      });
    }
  }

  void colour_channels(const Folding& folding, std::vector<std::uint64_t>& channel_colours) const {
    for (const PossibleFlow& flow : flows_) {
      const std::uint64_t colour =
          mix(mix(flow.colour, folding.class_of[flow.first_rank]), number_);
      for_each_use(flow.layout, [&](Channel channel, std::uint32_t amount) {
        channel_colours[channel] += mix(colour, amount);
      });
    }
  }

  const TraceSet& set_;
  FabricPaths& paths_;
  FoldOptions& options_;
  std::size_t number_;
  std::vector<PossibleFlow> flows_;
  std::unordered_map<std::uint64_t, std::size_t> of_groups_;
  std::vector<std::vector<std::size_t>> of_rank_;  // The flows that each rank takes part in.
  std::shared_ptr<std::vector<std::uint64_t>> rank_colours_;
};

}  // namespace

std::vector<Pattern> patterns_of(CollectiveKind kind) {
  using enum CollectiveKind;
  if (is_direct_exchange(kind)) return {Pattern::kAllToAll};
  if (kind == kAllReduce || kind == kBarrier) return {Pattern::kRings, Pattern::kTrees};
  return {Pattern::kRings};
}

LinkClasses fold_links(std::span<JobOnFabric> jobs) {
  std::vector<JobFlows> flows;
  flows.reserve(jobs.size());
  for (JobOnFabric& job : jobs) flows.emplace_back(job, flows.size());
  std::vector<std::uint64_t> colours(jobs[0].paths.channels());
  for (Channel channel = 0; channel < colours.size(); ++channel)
    colours[channel] = std::bit_cast<std::uint64_t>(jobs[0].paths.bandwidth(channel));

  for (std::size_t before = 0, distinct = count_colours(colours); distinct > before;) {
    std::vector<std::uint64_t> next = colours;
    for (std::uint64_t& colour : next) colour = mix(colour, 0);
    bool folds = false;
    for (JobFlows& job : flows) folds = job.refine(colours, next) || folds;
    if (!folds) {
      for (JobOnFabric& job : jobs) job.folding.fold = false;
      return {};
    }
    colours = std::move(next);
    before = std::exchange(distinct, count_colours(colours));
  }
  LinkClasses classes{number_colours(colours)};
  classes.sizes.resize(std::ranges::max(classes.class_of) + 1);
  for (const std::uint32_t each : classes.class_of) ++classes.sizes[each];
  return classes;
}

}  // namespace etforge
