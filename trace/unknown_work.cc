#include "etforge/trace/unknown_work.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/trace/annotations.h"
#include "etforge/trace/model_facts.h"

namespace etforge {
namespace {

UnknownWork unknown_work_of(const Graph& graph) {
  const bool is_on_host = std::ranges::none_of(graph.nodes, &Node::is_device_compute);
  AnnotationCache annotations(graph);
  UnknownWork work;
  for (const Node& node : graph.nodes) {
    if (node.type != NodeType::kCompute || node.on_host != is_on_host) continue;
    const bool has_amount = node.flops > 0 || node.bytes > 0;
    if (!has_amount && is_delay(node, annotations.of(node))) continue;
    work.compute_time += node.duration;
    if (has_amount || !annotations.of(node).is_amount_unknown) continue;
    ++work.nodes;
    work.time += node.duration;
  }
  return work;
}

}  // namespace

UnknownWork find_unknown_work(const TraceSet& set) {
  std::vector<UnknownWork> by_graph(set.graphs.size());
  parallel_for(by_graph.size(),
               [&](std::size_t i) { by_graph[i] = unknown_work_of(set.graphs[i]); });
  const std::vector<Rank> ranks = recorded_ranks_by_graph(set);
  UnknownWork all;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    all.nodes += by_graph[i].nodes * ranks[i];
    all.time += by_graph[i].time * ranks[i];
    all.compute_time += by_graph[i].compute_time * ranks[i];
  }
  return all.nodes == 0 ? UnknownWork() : all;
}

std::string UnknownWork::text() const {
  return time == 0 ? count_of(nodes, "node") : format_percentage(share()) + " of the compute time";
}

Json UnknownWork::to_json() const {
  Json json = Json::object({{"nodes", nodes}});
  if (time == 0) return json;
  json.add("time_ns", time);
  json.add("share", share());
  return json;
}

std::string format_percentage(double share) {
  constexpr double kLeastShown = 0.001;
  return share > 0 && share < kLeastShown ? "under 0.1%" : fmt::format("{:.1f}%", 100 * share);
}

}  // namespace etforge
