#include "etforge/analysis/critical_path.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "etforge/analysis/rank_time.h"

namespace etforge {
namespace {

// Finds what a node waited for last.
class WaitFinder {
 public:
  using Endpoint = Matching::Endpoint;

  explicit WaitFinder(const Simulation& simulation)
      : simulation_(simulation), by_end_(simulation.times.size()) {}

  NodeTimes times_of(Endpoint node) const { return simulation_.times.of(node); }

  Nanoseconds ready_time(Endpoint node) const {
    return times_of(node).start - simulation_.times.host_wait(node);
  }

  Endpoint waited_for(Endpoint at) const {
    if (simulation_.matching->graph(at.rank_class).nodes[at.node].type != NodeType::kRecv)
      return simulation_.last_to_come(at);
    const Endpoint send = simulation_.matching->partner_of(at.rank_class, at.node);
    return times_of(send).end == times_of(at).end && times_of(at).start < times_of(at).end ? send
                                                                                           : at;
  }

  // Returns the parent that ended at the node's start, or else the node that held its resource.
  NodeIndex predecessor(Endpoint at) {
    const Nanoseconds start = ready_time(at);
    if (start == 0) return kNoNode;
    for (const Dependency edge : simulation_.matching->graph(at.rank_class).parents(at.node)) {
      if (times_of({at.rank_class, edge.parent()}).end == start) return edge.parent();
    }
    return ended_at(at.rank_class, start);
  }

  // Returns the longest node that ends at `time`, or kNoNode if none of them took any time.
  NodeIndex ended_at(ClassIndex rank_class, Nanoseconds time) {
    auto& sorted = by_end_[rank_class];
    if (sorted.empty()) {
      for (NodeIndex index = 0; index < simulation_.times[rank_class].size(); ++index)
        sorted.emplace_back(times_of({rank_class, index}).end, times_of({rank_class, index}).start,
                            index);
      std::ranges::stable_sort(sorted);
    }
    const auto found =
        std::ranges::lower_bound(sorted, std::tuple(time, Nanoseconds{0}, NodeIndex{0}));
    return found != sorted.end() && std::get<0>(*found) == time && std::get<1>(*found) < time
               ? std::get<2>(*found)
               : kNoNode;
  }

 private:
  const Simulation& simulation_;
  std::vector<std::vector<std::tuple<Nanoseconds, Nanoseconds, NodeIndex>>> by_end_;
};

std::string path_label(const Graph& graph, NodeIndex index) {
  const Node& node = graph.nodes[index];
  const Annotations notes = Annotations::decode(graph.extras(node));
  if (is_delay(node, notes)) return "delay";
  if (node.on_host && !is_transfer(node)) return "host";
  if (!is_transfer(node))
    return notes.op == OperatorClass::kOther ? "compute" : std::string(name_of(notes.op));
  if (!node.is_collective() && !node.is_message()) return axis_name(node, notes);
  const std::string kind(node.is_message() ? "send" : name_of(node.kind));
  return notes.axis.empty() ? kind : fmt::format("{} over {}", kind, notes.axis);
}

}  // namespace

CriticalPath::CriticalPath(const Simulation& simulation, ClassIndex rank_class, Nanoseconds time) {
  WaitFinder finder(simulation);
  for (Matching::Endpoint at{rank_class, finder.ended_at(rank_class, time)}; at.node != kNoNode;) {
    const Matching::Endpoint own = at;
    at = finder.waited_for(at);
    const Nanoseconds span = time - finder.times_of(at).start;
    if (span > 0) steps.push_back({own, span});
    launching += simulation.times.host_wait(at);
    sharing += std::min(simulation.sharing_delay(at), span);
    time = finder.ready_time(at);
    at.node = finder.predecessor(at);
  }
}

std::map<std::string, Nanoseconds> CriticalPath::by_label(const Simulation& simulation) const {
  // Nodes with the same extras have the same label, which is worked out once.
  std::map<std::tuple<const Graph*, StringId, NodeType, CollectiveKind, bool>,
           std::pair<NodeIndex, Nanoseconds>>
      parts;
  for (const Step& step : steps) {
    const Graph& graph = simulation.matching->graph(step.at.rank_class);
    const Node& node = graph.nodes[step.at.node];
    auto& [sample, sum] = parts[{&graph, node.extras, node.type, node.kind, node.on_host}];
    sample = step.at.node;
    sum += step.time;
  }
  std::map<std::string, Nanoseconds> labelled;
  if (launching > 0) labelled["host"] = launching;
  for (const auto& [key, part] : parts)
    labelled[path_label(*std::get<0>(key), part.first)] += part.second;
  return labelled;
}

}  // namespace etforge
