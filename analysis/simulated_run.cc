#include "etforge/analysis/simulated_run.h"

#include <algorithm>
#include <map>

#include "etforge/base/parallel.h"

namespace etforge {
namespace {

// Recorded nodes wait only for their edges, so a node that waited for the device gets an edge from
// the node that held it.
void add_device_order(const Simulation& simulation, ClassIndex rank_class, Graph& graph) {
  const Graph& source = simulation.matching->graph(rank_class);
  const std::vector<NodeTimes>& times = simulation.times[rank_class];
  std::map<Nanoseconds, NodeIndex> ending_at;
  for (NodeIndex index = 0; index < source.size(); ++index) {
    if (source.nodes[index].is_device_compute() && times[index].end > times[index].start)
      ending_at[times[index].end] = index;
  }
  graph.dependencies.clear();
  for (NodeIndex index = 0; index < source.size(); ++index) {
    Nanoseconds ready = 0;
    for (const Dependency edge : source.parents(index)) {
      graph.dependencies.push_back(edge);
      ready = std::max(ready, times[edge.parent()].end);
    }
    const Nanoseconds start = times[index].start - simulation.times.host_wait({rank_class, index});
    const auto before = ending_at.find(start);
    if (ready < start && before != ending_at.end()) graph.dependencies.emplace_back(before->second);
    graph.dependency_starts[index + 1] = static_cast<std::uint32_t>(graph.dependencies.size());
  }
}

}  // namespace

TraceSet as_recorded(const Simulation& simulation) {
  const Matching& matching = *simulation.matching;
  TraceSet set{.graphs = std::vector<Graph>(matching.classes()),
               .graph_of = matching.folding().class_of,
               .provenance = matching.set().provenance};
  parallel_for(set.graphs.size(), [&](ClassIndex rank_class) {
    Graph& graph = set.graphs[rank_class] = matching.graph(rank_class);
    for (NodeIndex index = 0; index < graph.size(); ++index) {
      Node& node = graph.nodes[index];
      if (node.type == NodeType::kRecv) continue;
      node.duration = simulation.times.host_wait({rank_class, index}) +
                      simulation.times[rank_class][index].end -
                      simulation.transfer_start({rank_class, index});
      node.origin = DurationOrigin::kRecorded;
    }
    add_device_order(simulation, rank_class, graph);
  });
  return set;
}

}  // namespace etforge
