#include "etforge/driver/joined_jobs.h"

#include <algorithm>

#include "etforge/cost/cost_model.h"
#include "etforge/driver/joined_sources.h"

namespace etforge {
namespace {

// Makes every node without parents wait for a new first node.
void delay_start(Graph& graph, Nanoseconds start) {
  Graph later = graph;
  later.nodes.clear();
  later.dependencies.clear();
  later.dependency_starts = {0};
  Node wait{.duration = start,
            .name = later.strings.add("wait for the start"),
            .type = NodeType::kCompute};
  wait.forms = standard_forms(wait);
  later.append(wait);
  if (!later.carried.by_node.empty())
    later.carried.by_node.insert(later.carried.by_node.begin(), "");
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    for (const Dependency dependency : graph.parents(index))
      later.dependencies.emplace_back(dependency.parent() + 1, dependency.is_control());
    if (graph.parents(index).empty()) later.dependencies.emplace_back(0);
    ++later.nodes[later.append(graph.nodes[index])].id;
  }
  graph = std::move(later);
}

Graph placed_graph(const PlacedJob& job, Rank rank, Rank num_npus) {
  Graph graph = job.set.graph(rank);
  // What it says of the model holds for this job only.
  graph.header.clear();
  place_links(graph, rank, job.npus, num_npus);
  for (Node& node : graph.nodes) {
    if (node.is_collective() || node.is_message()) node.forms = standard_forms(node);
    if (node.type != NodeType::kCompute) continue;
    node.duration =
        keeps_pace(graph, node)
            ? job.platform.system.imperfections.pace_of(rank).slowed(node.duration, node.id)
            : node.duration;
    if (node.origin == DurationOrigin::kModelled) node.origin = DurationOrigin::kGiven;
  }
  if (job.start > 0) delay_start(graph, job.start);
  return graph;
}

}  // namespace

void place_links(Graph& graph, Rank rank, std::span<const Rank> npus, Rank num_npus) {
  for (Group& group : graph.groups) {
    std::vector<Rank> members = group.members(rank);
    for (Rank& member : members) member = npus[member];
    // A collective that names no group would span all jobs.
    const std::uint32_t communicator = std::min(group.communicator(), Group::kUnnamed - 1);
    group = Group::of_members(std::move(members), num_npus).with_communicator(communicator);
  }
  for (Peer& peer : graph.peers) peer = {.value = npus[peer.of(rank)]};
}

TraceSet join_jobs(std::vector<PlacedJob> jobs, Rank num_npus, const Limits& limits) {
  Total nodes = 0;
  for (const PlacedJob& job : jobs) nodes += job.set.total_nodes();
  if (nodes > limits.max_total_nodes)
    exceed_limit("the jobs have " + count_of(nodes, "node"), "max_total_nodes",
                 limits.max_total_nodes);
  TraceSet joined{.sources = joined_sources(jobs)};
  joined.graphs.resize(num_npus);
  for (Rank npu = 0; npu < num_npus; ++npu) joined.graph_of.push_back(npu);
  for (PlacedJob& job : jobs) {
    model_durations(job.set, job.platform.system);
    for (Rank rank = 0; rank < job.set.num_npus(); ++rank)
      joined.graphs[job.npus[rank]] = placed_graph(job, rank, num_npus);
  }
  return joined;
}

}  // namespace etforge
