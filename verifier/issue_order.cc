#include "etforge/verifier/issue_order.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "etforge/base/hash.h"
#include "etforge/base/parallel.h"

namespace etforge {
namespace {

// Hashes only a sample of the nodes, since graphs with equal hashes are then compared in full.
std::uint64_t structure_hash(const Graph& graph) {
  constexpr std::size_t kSamples = 64;
  std::uint64_t hash = mix(graph.size(), graph.dependencies.size());
  for (const Peer& peer : graph.peers) hash = mix(hash, static_cast<std::uint64_t>(peer.value));
  for (const Group& group : graph.groups)
    hash = mix(hash, group.size() > 0 ? group.member(0, 0) : 0);
  for (std::size_t i = 0; i < graph.size(); i += 1 + graph.size() / kSamples) {
    const Node& node = graph.nodes[i];
    hash = mix(hash, node.is_communication() ? node.bytes : 0);
  }
  return hash;
}

bool have_one_structure(const Graph& a, const Graph& b) {
  const auto are_alike = [&](const Node& x, const Node& y) {
    if (x.type != y.type || x.on_host != y.on_host) return false;
    if (!x.is_communication()) return true;
    // Roots and uneven sizes are among the extras.
    const bool has_details = x.kind != CollectiveKind::kAllReduce &&
                             x.kind != CollectiveKind::kAllGather &&
                             x.kind != CollectiveKind::kReduceScatter;
    return x.stands_alone == y.stands_alone && x.kind == y.kind && x.bytes == y.bytes &&
           x.tag == y.tag && x.link == y.link && (!has_details || a.extras(x) == b.extras(y));
  };
  return a.groups == b.groups && a.peers == b.peers && a.dependency_starts == b.dependency_starts &&
         a.dependencies == b.dependencies && std::ranges::equal(a.nodes, b.nodes, are_alike);
}

}  // namespace

IssueOrder::IssueOrder(const Graph& graph)
    : children(std::make_shared<Children>(graph)),
      collectives(graph.groups.size()),
      ordinals(graph.size()),
      graph_(graph),
      places_(graph.size()) {
  if (is_in_order(graph)) {
    order.resize(graph.size());
    std::iota(order.begin(), order.end(), 0);
  } else {
    order.reserve(graph.size());
    for (Feeder feeder(graph, children); feeder.has_ready(); feeder.finish(order.back())) {
      order.push_back(feeder.take());
    }
  }
  for (NodeIndex position = 0; position < order.size(); ++position) {
    const NodeIndex index = order[position];
    const Node& node = graph.nodes[index];
    if (node.is_collective() || node.is_message()) {
      std::vector<NodeIndex>& list = node.is_message() ? messages : collectives[node.link];
      ordinals[index] = list.size();
      list.push_back(index);
    }
    places_[index] = {.position = position, .path = index};
    // A parent's path continues in its last child, which is usually the program's main line.
    for (const Dependency edge : graph.parents(index)) {
      if (children->of(edge.parent()).back() == index)
        places_[index].path = places_[edge.parent()].path;
    }
  }
}

bool IssueOrder::is_serial(ResourceKind resource) const {
  const auto which = static_cast<std::size_t>(resource);
  std::call_once(is_known_[which], [&] {
    is_serial_[which] = !Precedence(*this).first_gap(nodes_where([&](const Node& node) {
      return resource == ResourceKind::kCompute ? node.is_device_compute()
                                                : takes_communication_resource(node);
    }));
  });
  return is_serial_[which];
}

IssueOrders::IssueOrders(const TraceSet& set) : structure_of_(set.graphs.size()) {
  // Compare each graph only with the first that has its hash, so no input makes this quadratic.
  std::unordered_map<std::uint64_t, GraphIndex> first_with;
  for (GraphIndex i = 0; i < set.graphs.size(); ++i)
    structure_of_[i] = first_with.try_emplace(structure_hash(set.graphs[i]), i).first->second;
  parallel_for(set.graphs.size(), [&](std::size_t i) {
    if (structure_of_[i] != i && !have_one_structure(set.graphs[i], set.graphs[structure_of_[i]]))
      structure_of_[i] = i;
  });
  const std::vector<GraphIndex> firsts = renumber(structure_of_);
  distinct_.resize(firsts.size());
  parallel_for(firsts.size(), [&](std::size_t i) {
    distinct_[i] = std::make_shared<IssueOrder>(set.graphs[firsts[i]]);
  });
}

bool Precedence::search(IssueOrder::Place goal, NodeIndex from) {
  last_search_.resize(issue_order_.places_.size());
  ++search_;
  stack_.assign(1, from);
  while (!stack_.empty()) {
    const NodeIndex node = stack_.back();
    stack_.pop_back();
    for (const Dependency edge : issue_order_.graph_.parents(node)) {
      const NodeIndex parent = edge.parent();
      const IssueOrder::Place place = issue_order_.places_[parent];
      if (place.position < goal.position || last_search_[parent] == search_) continue;
      if (place.path == goal.path) return true;
      last_search_[parent] = search_;
      stack_.push_back(parent);
    }
  }
  return false;
}

std::optional<std::size_t> Precedence::first_gap(std::span<const NodeIndex> nodes) {
  for (std::size_t i = 0; i + 1 < nodes.size(); ++i) {
    if (!precedes(nodes[i], nodes[i + 1])) return i;
  }
  return std::nullopt;
}

}  // namespace etforge
