#pragma once

#include <algorithm>
#include <map>

#include "etforge/converter/pytorch/job/groups.h"
#include "etforge/trace/graph.h"

namespace etforge::pytorch {

// Gives the next node this edge, unless it has it already.
inline void depend_once(Graph& graph, Dependency edge) {
  const auto own = graph.dependencies.begin() + graph.dependency_starts.back();
  if (std::find(own, graph.dependencies.end(), edge) == graph.dependencies.end())
    graph.dependencies.push_back(edge);
}

// Adds matched calls to a graph, each after the one before on its group or its channel.
class CallNodes {
 public:
  CallNodes(const Job& job, Graph& graph)
      : job_(job), graph_(graph), groups_(graph.groups), peers_(graph.peers) {}

  // `node` supplies the name and `on_host`, and `extras` the attributes so far. The caller must
  // already have pushed the node's other dependencies.
  NodeIndex append(const Call& call, Node node, Annotations notes, std::string extras = {});

 private:
  const Job& job_;
  Graph& graph_;
  LinkTable<Group> groups_;
  LinkTable<Peer> peers_;
  std::map<Index, std::uint32_t> group_indices_;  // Maps the job's group index to the graph's.
  std::map<std::tuple<NodeType, std::uint32_t, std::int64_t>, NodeIndex> latest_;
};

// Gives each unrecorded rank a stand-in graph with only its side of the recorded ranks' calls. A
// stand-in always arrives first, so those calls keep their recorded durations.
void add_stand_ins(const Job& job, TraceSet& set);

}  // namespace etforge::pytorch
