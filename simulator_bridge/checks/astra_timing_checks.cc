// ASTRA-sim times a message by the lowest dimension in which its ends differ. These checks warn
// where that, or its ring for sub-groups, gives a time that the user would not expect.
#include <algorithm>
#include <functional>
#include <map>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/simulator_bridge/checks/astra_checks.h"
#include "etforge/simulator_bridge/config/astra_algorithms.h"

namespace etforge {
namespace {

class TimingChecks {
 public:
  TimingChecks(const Matching& matching, const AstraConfig& config, FindingLog& log)
      : matching_(matching), config_(config), shape_(config.shape()), log_(log) {}

  void run() {
    if (shape_.count() == 1) return;
    const TraceSet& set = matching_.set();
    std::vector<std::vector<NodeIndex>> samples(set.graphs.size());
    for (GraphIndex i = 0; i < samples.size(); ++i) samples[i] = sample_nodes(set.graphs[i]);
    for (Rank rank = 0; rank < set.num_npus(); ++rank) {
      for (const NodeIndex index : samples[set.graph_of[rank]]) {
        set.graph(rank).nodes[index].is_collective() ? check_group(rank, index)
                                                     : check_send(rank, index);
      }
    }
  }

 private:
  // Returns the first send to each peer, and the first call of each kind on each named sub-group.
  std::vector<NodeIndex> sample_nodes(const Graph& graph) const {
    std::vector<NodeIndex> firsts;
    std::vector<std::uint16_t> group_kinds(graph.groups.size());
    std::vector<bool> peer_is_used(graph.peers.size());
    for (NodeIndex index = 0; index < graph.size(); ++index) {
      const Node& node = graph.nodes[index];
      if (node.type == NodeType::kSend && !peer_is_used[node.link]) {
        peer_is_used[node.link] = true;
        firsts.push_back(index);
      }
      const auto kind_bit = static_cast<std::uint16_t>(1U << static_cast<unsigned>(node.kind));
      if (!node.is_collective() || (group_kinds[node.link] & kind_bit) != 0) continue;
      group_kinds[node.link] |= kind_bit;
      const Rank size = graph.groups[node.link].size();
      const bool is_named = graph.groups[node.link].communicator() != Group::kUnnamed;
      if (runs_in_astra(node.kind) && is_named && size > 1 && size < shape_.num_npus())
        firsts.push_back(index);
    }
    return firsts;
  }

  void warn(Rank rank, NodeIndex index, std::string_view variant,
            const std::function<std::string()>& what, std::string_view hint) {
    log_.add(code::kAstraMispriced, variant, {&rank, 1}, [&] {
      const Graph& graph = matching_.set().graph(rank);
      return as_warning(
          {.message = fmt::format("rank {}, {} {}", rank, describe_node(graph, index), what()),
           .hint = std::string(hint),
           .nodes = {graph.nodes[index].id}});
    });
  }

  void check_send(Rank rank, NodeIndex index) {
    const Graph& graph = matching_.set().graph(rank);
    const auto peer = static_cast<Rank>(graph.peers[graph.nodes[index].link].of(rank));
    const std::size_t inner = shape_.innermost_between(rank, peer);
    const std::size_t outer = shape_.outermost_between(rank, peer);
    if (inner == outer || config_.routes_messages) return;
    warn(
        rank, index, "message",
        [&] {
          return fmt::format(
              "sends to rank {} across dimensions {} and {}, but ASTRA-sim charges only dimension "
              "{}",
              peer, inner, outer, inner);
        },
        "its time will be too short; `etforge generate` relays it along one dimension at a time");
  }

  // Each group is looked at once, from its first member.
  void check_group(Rank rank, NodeIndex index) {
    const Graph& graph = matching_.set().graph(rank);
    const Node& node = graph.nodes[index];
    const Group& group = graph.groups[node.link];
    if (group.member(rank, 0) != rank) return;
    const std::vector<Rank> members = group.members(rank);
    const std::size_t outer = shape_.outermost_of(group, rank);
    if (std::ranges::any_of(members, [&](Rank member) {
          return member != rank && shape_.innermost_between(rank, member) != outer;
        })) {
      warn(
          rank, index, "group",
          [&] {
            return fmt::format(
                "runs on ranks {}, which span several dimensions; ASTRA-sim runs one flat ring, "
                "and charges each "
                "hop only to the lowest dimension that it crosses",
                format_ranks(members));
          },
          "its time may be too short; `etforge generate` makes a group pay for each dimension if "
          "it is a product of parts of them");
      return;
    }
    const AstraAlgorithms& algorithms =
        algorithms_.try_emplace(node.kind, config_, node.kind).first->second;
    if (const std::string_view wanted = algorithms.overridden_on_subgroup(outer); !wanted.empty()) {
      warn(
          rank, index, "algorithm",
          [&] {
            return fmt::format(
                "runs on a sub-group, for which ASTRA-sim uses a ring and not the configured {}",
                wanted);
          },
          "");
    }
  }

  const Matching& matching_;
  const AstraConfig& config_;
  Shape shape_;
  FindingLog& log_;
  std::map<CollectiveKind, AstraAlgorithms> algorithms_;
};

}  // namespace

void check_astra_timing(const Matching& matching, const AstraConfig& config, FindingLog& log) {
  TimingChecks(matching, config, log).run();
}

}  // namespace etforge
