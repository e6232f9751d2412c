#include "etforge/feeder/file_feeder.h"

#include <algorithm>

namespace etforge {

void check_runs_to_end(const TraceFile& file, const std::string& path, bool forgives_control) {
  const Graph& graph = file.graph;
  if (const auto promised = file.facts.promised_nodes.value_or(0); graph.size() < promised) {
    throw Error(code::kMissingNodes, path + " is cut short: it has " +
                                         std::to_string(graph.size()) + " of its " +
                                         std::to_string(promised) + " nodes");
  }
  const auto twin = std::ranges::adjacent_find(graph.nodes, {}, &Node::id);
  if (twin != graph.nodes.end()) {
    throw Error(code::kDuplicateId,
                path + " has two nodes with the id " + std::to_string(twin->id));
  }
  for (const DanglingDependency& edge : graph.dangling) {
    if (edge.is_control && forgives_control) continue;
    throw Error(code::kMissingDependency,
                path + ": " + describe_node(graph, edge.node) + " has a " +
                    (edge.is_control ? "control" : "data") + " dependency on node " +
                    std::to_string(edge.missing) + ", which is not in the file");
  }
  if (const std::vector<NodeIndex> cycle = find_cycle(graph); !cycle.empty()) {
    throw Error(code::kCycle, path + " has a cycle: " + describe_cycle(graph, cycle));
  }
}

FileFeeder::FileFeeder(const std::string& path, const ReadOptions& options)
    : file_(read_trace_file(path, options)), feeder_(file_.graph) {
  check_runs_to_end(file_, path, true);
}

const Node* FileFeeder::find(NodeId id) const {
  const NodeIndex index = graph().find(id);
  return index == kNoNode ? nullptr : &graph().nodes[index];
}

}  // namespace etforge
