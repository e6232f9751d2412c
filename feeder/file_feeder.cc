#include "etforge/feeder/file_feeder.h"

#include <algorithm>

namespace etforge {

FileFeeder::FileFeeder(const std::string& path, const ReadOptions& options)
    : file_(read_trace_file(path, options)), feeder_(file_.graph) {
  const auto twin = std::ranges::adjacent_find(graph().nodes, {}, &Node::id);
  if (twin != graph().nodes.end()) {
    throw Error(code::kDuplicateId,
                path + " has two nodes with the id " + std::to_string(twin->id));
  }
  for (const DanglingDependency& edge : graph().dangling) {
    if (edge.is_control) continue;
    throw Error(code::kMissingDependency, path + ": " + describe_node(graph(), edge.node) +
                                              " depends on node " + std::to_string(edge.missing) +
                                              ", which is not in the file");
  }
  if (const std::vector<NodeIndex> cycle = find_cycle(graph()); !cycle.empty()) {
    throw Error(code::kCycle, path + " has a cycle: " + describe_cycle(graph(), cycle));
  }
}

const Node* FileFeeder::find(NodeId id) const {
  const NodeIndex index = graph().find(id);
  return index == kNoNode ? nullptr : &graph().nodes[index];
}

}  // namespace etforge
