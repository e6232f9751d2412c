#include "etforge/simulator_bridge/checks/astra_dry_run.h"

#include <utility>
#include <vector>

#include "etforge/trace/duration.h"

namespace etforge {
namespace {

decltype(DryRunRules::cost) rough_costs(const Matching& matching, const AstraConfig& config) {
  const Shape shape = config.shape();
  const auto path_through = [&](std::size_t index) {
    const Dimension& dimension = config.network[index];
    const double hops = dimension.topology == Topology::kSwitch ? 2 : 1;
    return Link{dimension.link.bandwidth, hops * dimension.link.latency};
  };
  // For each class, the outermost link of each of its groups, and then of each of its peers.
  std::vector<std::vector<Link>> links(matching.classes());
  for (ClassIndex rank_class = 0; rank_class < matching.classes(); ++rank_class) {
    const Rank rank = matching.first_rank(rank_class);
    for (const Group& group : matching.graph(rank_class).groups)
      links[rank_class].push_back(path_through(shape.outermost_of(group, rank)));
    for (const Peer& peer : matching.graph(rank_class).peers) {
      links[rank_class].push_back(
          path_through(shape.outermost_between(rank, static_cast<Rank>(peer.of(rank)))));
    }
  }
  const auto chunks = static_cast<double>(config.splits());
  return [&matching, links = std::move(links), chunks](ClassIndex rank_class, const Node& node) {
    if (!node.is_collective() && !node.is_message()) return node.duration;
    const Graph& graph = matching.graph(rank_class);
    const Link& link = links[rank_class][node.link + (node.is_message() ? graph.groups.size() : 0)];
    const double transfer = static_cast<double>(node.bytes) / link.bandwidth;
    if (node.is_message()) return to_duration(link.latency + transfer);
    // Estimate a ring algorithm that sends one chunk after another.
    const double members = graph.groups[node.link].size();
    const double steps = (members - 1) * (node.kind == CollectiveKind::kAllReduce ? 2 : 1);
    return to_duration(steps * (chunks * link.latency + transfer / members));
  };
}

}  // namespace

DryRunRules astra_dry_run_rules(const Matching& matching, const AstraConfig& config) {
  return {.compute_resource = true,
          .communication_resource = true,
          .cost = rough_costs(matching, config)};
}

}  // namespace etforge
