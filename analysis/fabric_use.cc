#include "etforge/analysis/fabric_use.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include <fmt/format.h>

#include "etforge/base/cancellation.h"

namespace etforge {
namespace {

double utilisation_of_arc(const Simulation& simulation, std::size_t arc, Nanoseconds time) {
  return std::round(simulation.arc_bytes[arc]) / simulation.fabric->links[arc / 2].bandwidth /
         static_cast<double>(std::max<Nanoseconds>(time, 1));
}

}  // namespace

FabricUse::FabricUse(const Simulation& simulation, Nanoseconds time) {
  constexpr std::size_t kMostNamed = 5;
  const Fabric& fabric = *simulation.fabric;
  for (const std::string& name : fabric.tiers) tiers.push_back({name, 0});
  std::vector<double> capacities(tiers.size());
  std::vector<std::pair<double, std::size_t>> ranked;
  for (std::size_t arc = 0; arc < simulation.arc_bytes.size(); ++arc) {
    const Fabric::Link& link = fabric.links[arc / 2];
    const double utilisation = utilisation_of_arc(simulation, arc, time);
    Load& tier = tiers[link.tier];
    tier.links += arc % 2;
    tier.bytes += std::round(simulation.arc_bytes[arc]);
    tier.highest_utilisation = std::max(tier.highest_utilisation, utilisation);
    capacities[link.tier] += link.bandwidth * static_cast<double>(std::max<Nanoseconds>(time, 1));
    // Parallel links that are equally busy would fill the list.
    const bool repeats = arc >= 2 && fabric.ends_of_arc(arc) == fabric.ends_of_arc(arc - 2) &&
                         simulation.arc_bytes[arc] == simulation.arc_bytes[arc - 2];
    if (utilisation > 0 && !repeats) ranked.emplace_back(-utilisation, arc);
  }
  for (std::size_t i = 0; i < tiers.size(); ++i)
    tiers[i].utilisation = tiers[i].bytes / capacities[i];
  const std::size_t count = std::min(ranked.size(), kMostNamed);
  std::ranges::partial_sort(ranked, ranked.begin() + static_cast<std::ptrdiff_t>(count));
  for (const auto& [negative, arc] : std::span(ranked).first(count)) {
    const auto [from, to] = fabric.ends_of_arc(arc);
    busiest_links.push_back({fabric.name_of(from) + '-' + fabric.name_of(to), 1,
                             std::round(simulation.arc_bytes[arc]), -negative, -negative});
  }
}

Json FabricUse::to_json(const std::string& name, Nanoseconds lost) const {
  Json of_tiers = Json::array();
  for (const Load& tier : tiers) {
    of_tiers.push(Json::object({{"tier", tier.name},
                                {"links", tier.links},
                                {"bytes", static_cast<Total>(tier.bytes)},
                                {"utilisation", tier.utilisation},
                                {"highest_utilisation", tier.highest_utilisation}}));
  }
  Json of_links = Json::array();
  for (const Load& link : busiest_links)
    of_links.push(Json::object({{"link", link.name},
                                {"bytes", static_cast<Total>(link.bytes)},
                                {"utilisation", link.utilisation}}));
  return Json::object(
      {{"tiers", of_tiers}, {"busiest_links", of_links}, {"name", name}, {"sharing_ns", lost}});
}

Json tier_loads_json(const Simulation& simulation, Nanoseconds time) {
  const Fabric& fabric = *simulation.fabric;
  std::vector<double> bandwidths(fabric.tiers.size());
  for (const Fabric::Link& link : fabric.links) bandwidths[link.tier] += 2 * link.bandwidth;
  Json tiers = Json::array();
  for (std::size_t tier = 0; tier < bandwidths.size(); ++tier) {
    const auto [interval, bytes] = simulation.tier_loads[tier].sampled_until(time);
    Json shares = Json::array();
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      constexpr double kPlaces = 1e4;
      const Nanoseconds length = std::min(interval, time - static_cast<Nanoseconds>(i) * interval);
      shares.push(std::round(kPlaces * bytes[i] / bandwidths[tier] / static_cast<double>(length)) /
                  kPlaces);
    }
    tiers.push(Json::object(
        {{"tier", fabric.tiers[tier]}, {"interval_ns", interval}, {"utilisation", shares}}));
  }
  return tiers;
}

std::string links_csv(const Simulation& simulation, Nanoseconds time) {
  const Fabric& fabric = *simulation.fabric;
  std::string text = "src,dst,tier,bytes_per_second,bytes,utilisation\n";
  for (std::size_t arc = 0; arc < simulation.arc_bytes.size(); ++arc) {
    const Fabric::Link& link = fabric.links[arc / 2];
    const auto [from, to] = fabric.ends_of_arc(arc);
    fmt::format_to(std::back_inserter(text), "{},{},{},{:.0f},{:.0f},{:.6f}\n",
                   fabric.name_of(from), fabric.name_of(to), fabric.tiers[link.tier],
                   link.bandwidth * kNanosecondsPerSecond, simulation.arc_bytes[arc],
                   utilisation_of_arc(simulation, arc, time));
  }
  return text;
}

std::string flows_csv(const Simulation& simulation, std::span<const Rank> npus, Nanoseconds start) {
  const auto npu_of = [&](std::int64_t rank) { return npus.empty() ? rank : npus[rank]; };
  const TraceSet& set = simulation.matching->set();
  std::vector<std::vector<NodeIndex>> sends(set.graphs.size());
  for (std::size_t i = 0; i < sends.size(); ++i) {
    for (NodeIndex index = 0; index < set.graphs[i].size(); ++index) {
      if (set.graphs[i].nodes[index].type == NodeType::kSend) sends[i].push_back(index);
    }
  }
  std::string text;
  for (Rank rank = 0; rank < set.num_npus(); ++rank) {
    check_cancelled();
    const Graph& graph = set.graph(rank);
    for (const NodeIndex index : sends[set.graph_of[rank]]) {
      const Node& node = graph.nodes[index];
      const NodeTimes times =
          simulation.times.of({simulation.matching->folding().class_of[rank], index});
      fmt::format_to(std::back_inserter(text), "{},{},{},{},{}\n", npu_of(rank),
                     npu_of(graph.peers[node.link].of(rank)), node.bytes, start + times.start,
                     start + times.end);
    }
  }
  return text;
}

}  // namespace etforge
