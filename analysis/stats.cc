#include "etforge/analysis/stats.h"

#include <numeric>

#include "etforge/base/parallel.h"

namespace etforge {
namespace {

// Nodes that are counted together. A graph has few such kinds, however many nodes it has.
struct Tally {
  const Node* sample = nullptr;
  Total count = 0;
  Total flops = 0;
  Total bytes = 0;
  Total given_time = 0;
};
using Tallies =
    std::map<std::tuple<StringId, NodeType, CollectiveKind, std::uint32_t, bool>, Tally>;

Tallies tally(const Graph& graph) {
  Tallies tallies;
  for (const Node& node : graph.nodes) {
    const std::uint32_t link = node.is_collective() ? node.link : 0;
    Tally& sum = tallies[{node.extras, node.type, node.kind, link, node.stands_alone}];
    sum.sample = &node;
    ++sum.count;
    sum.flops += node.flops;
    sum.bytes += node.bytes;
    if (node.origin != DurationOrigin::kModelled) sum.given_time += node.duration;
  }
  return tallies;
}

void add(const Graph& graph, const Tally& sum, Total ranks, Stats& stats) {
  const Node& node = *sum.sample;
  const Annotations notes = Annotations::decode(graph.extras(node));
  const auto count = [&](Stats::Traffic& traffic) {
    traffic.count += ranks * sum.count;
    traffic.bytes += ranks * sum.bytes;
    if (notes.is_amount_unknown) traffic.unknown_sizes += ranks * sum.count;
  };
  stats.nodes += ranks * sum.count;
  if (node.is_collective()) {
    count(stats.collectives[{node.kind, graph.groups[node.link].size()}]);
    count(stats.by_axis[{std::string(notes.axis), std::string(name_of(node.kind))}]);
  }
  if (node.type == NodeType::kSend) {
    count(stats.sends);
    count(stats.by_axis[{std::string(notes.axis), "send"}]);
  }
  if (node.type == NodeType::kLoad) count(stats.loads);
  if (node.type == NodeType::kStore) count(stats.stores);
  if (node.type != NodeType::kCompute) return;
  stats.compute_nodes += ranks * sum.count;
  stats.flops += ranks * sum.flops;
  if (sum.flops > 0) stats.flops_by_class[notes.op] += ranks * sum.flops;
  if (is_matrix(notes.op)) stats.matmul_flops += ranks * sum.flops;
  stats.compute_bytes += ranks * sum.bytes;
  stats.given_time += ranks * sum.given_time;
}

Json to_json(const Stats::Traffic& traffic, Json keys = Json::object()) {
  keys.add("count", traffic.count);
  if (traffic.unknown_sizes == 0 || traffic.unknown_sizes < traffic.count)
    keys.add("bytes", traffic.bytes);
  if (traffic.unknown_sizes > 0) keys.add("unknown_sizes", traffic.unknown_sizes);
  return keys;
}

}  // namespace

Stats measure(const TraceSet& set) {
  Stats stats{.num_npus = set.num_npus(),
              .unknown_work = find_unknown_work(set),
              .model = model_facts(set),
              .memory = peak_memory(set)};
  std::vector<Tallies> tallies(set.graphs.size());
  parallel_for(tallies.size(), [&](std::size_t i) { tallies[i] = tally(set.graphs[i]); });
  const std::vector<Rank> ranks = recorded_ranks_by_graph(set);
  stats.recorded_npus = std::max(std::accumulate(ranks.begin(), ranks.end(), Rank{0}), Rank{1});
  for (GraphIndex i = 0; i < set.graphs.size(); ++i) {
    if (ranks[i] == 0) continue;
    for (const auto& [key, sum] : tallies[i]) add(set.graphs[i], sum, ranks[i], stats);
  }
  return stats;
}

Json Stats::to_json() const {
  Json classes = Json::object();
  for (const auto& [op, total] : flops_by_class) classes.add(std::string(name_of(op)), total);
  Json calls = Json::array();
  for (const auto& [key, traffic] : collectives)
    calls.push(etforge::to_json(
        traffic, Json::object({{"kind", name_of(key.first)}, {"group_size", key.second}})));
  Json axes = Json::array();
  for (const auto& [key, traffic] : by_axis)
    axes.push(etforge::to_json(traffic, Json::object({{"axis", key.first}, {"kind", key.second}})));
  Json json =
      Json::object({{"num_npus", num_npus}, {"nodes", nodes}, {"compute_nodes", compute_nodes}});
  if (flops > 0 || unknown_work.nodes == 0) json.add("flops", flops);
  if (matmul_flops > 0 || unknown_work.nodes == 0) json.add("matmul_flops", matmul_flops);
  json.add("flops_by_class", classes);
  if (unknown_work.nodes > 0) json.add("unknown_work", unknown_work.to_json());
  json.add("compute_bytes", compute_bytes);
  json.add("given_time_ns", given_time);
  json.add("collectives", calls);
  json.add("sends", etforge::to_json(sends));
  json.add("loads", etforge::to_json(loads));
  json.add("stores", etforge::to_json(stores));
  json.add("traffic_by_axis", axes);
  for (const auto& [name, value] : {std::pair("parameters", model.parameters),
                                    {"tokens_per_step", model.tokens},
                                    {"samples_per_step", model.samples},
                                    {"steps", model.steps}}) {
    if (value > 0) json.add(name, value);
  }
  if (memory.total == 0) return json;
  Json kinds = Json::object({{"rank", memory.rank}});
  for (unsigned kind = 0; kind < kMemoryKinds; ++kind)
    kinds.add(std::string(name_of(static_cast<MemoryKind>(kind))), memory.by_kind[kind]);
  json.add("peak_memory_bytes", memory.total);
  json.add("peak_memory", std::move(kinds));
  return json;
}

}  // namespace etforge
