#include "etforge/analysis/stats.h"

namespace etforge {
namespace {

void add_graph(const Graph& graph, Total ranks, Stats& stats) {
  const auto count = [&](Stats::Traffic& traffic, const Node& node) {
    traffic.count += ranks;
    traffic.bytes += ranks * node.bytes;
  };
  stats.nodes += ranks * graph.size();
  for (const Node& node : graph.nodes) {
    if (node.is_collective())
      count(stats.collectives[{node.kind, graph.groups[node.link].size()}], node);
    if (node.type == NodeType::kSend) count(stats.sends, node);
    if (node.type == NodeType::kLoad) count(stats.loads, node);
    if (node.type == NodeType::kStore) count(stats.stores, node);
    if (node.type != NodeType::kCompute) continue;
    stats.compute_nodes += ranks;
    stats.flops += ranks * node.flops;
    stats.compute_bytes += ranks * node.bytes;
    if (node.origin != DurationOrigin::kModelled) stats.given_time += ranks * node.duration;
  }
}

Json to_json(const Stats::Traffic& traffic) {
  return Json::object({{"count", traffic.count}, {"bytes", traffic.bytes}});
}

}  // namespace

Stats measure(const TraceSet& set) {
  Stats stats{.num_npus = set.num_npus()};
  const std::vector<std::vector<Rank>> ranks = set.ranks_by_graph();
  for (GraphIndex i = 0; i < set.graphs.size(); ++i)
    add_graph(set.graphs[i], ranks[i].size(), stats);
  return stats;
}

Json Stats::to_json() const {
  Json calls = Json::array();
  for (const auto& [key, traffic] : collectives) {
    calls.push(Json::object({{"kind", name_of(key.first)},
                             {"group_size", key.second},
                             {"count", traffic.count},
                             {"bytes", traffic.bytes}}));
  }
  return Json::object({{"num_npus", num_npus},
                       {"nodes", nodes},
                       {"compute_nodes", compute_nodes},
                       {"flops", flops},
                       {"matmul_flops", matmul_flops},
                       {"compute_bytes", compute_bytes},
                       {"given_time_ns", given_time},
                       {"collectives", calls},
                       {"sends", etforge::to_json(sends)},
                       {"loads", etforge::to_json(loads)},
                       {"stores", etforge::to_json(stores)}});
}

}  // namespace etforge
