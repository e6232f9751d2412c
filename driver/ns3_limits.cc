#include "etforge/driver/ns3_limits.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/trace/node_sources.h"

namespace etforge {
namespace {

constexpr Bytes kTooLargeForNs3 = Bytes{1} << 31U;
constexpr const char* kSplitsKey = "preferred-dataset-splits";

}  // namespace

void use_ns3(const TraceSet& set, Platform& platform) {
  platform.wants_ns3_files = true;
  // Between planes, and between rails that are not joined, only a neighbour can pass a message on.
  const std::optional<FabricSpec>& fabric = platform.system.fabric;
  platform.astra.routes_messages = fabric && fabric->planes == 1 && fabric->joins_rails;
  const auto chooses_splits = [](const auto& setting) { return setting.first.ends_with("splits"); };
  if (platform.has_users_astra_files ||
      std::ranges::any_of(platform.astra_settings, chooses_splits))
    return;
  Bytes largest = 0;
  for (const Graph& graph : set.graphs) {
    for (const Node& node : graph.nodes)
      largest = std::max(largest, node.is_collective() ? node.bytes : 0);
  }
  // No step of any algorithm sends more than a whole chunk.
  const std::uint64_t splits = largest / kTooLargeForNs3 + 1;
  if (splits <= platform.astra.splits()) return;
  platform.astra.set(kSplitsKey, std::to_string(splits));
  platform.astra_settings.emplace_back(kSplitsKey, std::to_string(splits));
}

void check_ns3_sizes(const TraceSet& lowered, const Platform& platform) {
  const std::uint64_t splits = std::max<std::uint64_t>(platform.astra.splits(), 1);
  for (const std::vector<Rank>& ranks : lowered.ranks_by_graph()) {
    const Graph& graph = lowered.graph(ranks[0]);
    for (NodeIndex index = 0; index < graph.size(); ++index) {
      const Node& node = graph.nodes[index];
      Bytes size = node.type == NodeType::kSend ? node.bytes : 0;
      if (node.is_collective()) size = node.bytes / splits / graph.groups[node.link].size();
      if (size < kTooLargeForNs3) continue;
      throw Error(about_node(lowered, ranks[0], index,
                             {code::kLimit,
                              fmt::format("ns-3 cannot send 2 GiB or more at once, but {} sends {}",
                                          describe_node(graph, index), format_bytes(size)),
                              node.is_collective() ? fmt::format("raise astra.{}", kSplitsKey)
                                                   : "send it in several parts"}));
    }
  }
}

}  // namespace etforge
