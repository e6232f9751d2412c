#include "etforge/analysis/lift/rank_order.h"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "etforge/trace/node_roles.h"

namespace etforge::lift {
namespace {

constexpr std::uint32_t kNoLane = ~std::uint32_t{0};

std::string_view busiest_stream(const Graph& graph, const NodeRoles& roles) {
  AnnotationCache annotations(graph);
  std::map<std::string_view, Nanoseconds> times;
  for (const Node& node : graph.nodes) {
    if (roles.of(node) == NodeRoles::kKernel) times[annotations.of(node).stream] += node.duration;
  }
  return times.empty() ? "" : std::ranges::max_element(times, {}, [](const auto& each) {
                                return each.second;
                              })->first;
}

// Returns the nodes by id, except that each comes after its parents. The graph has no cycle.
std::vector<NodeIndex> parents_first(const Graph& graph) {
  std::vector<NodeIndex> sorted;
  std::vector<bool> is_seen(graph.size());
  std::vector<std::pair<NodeIndex, std::size_t>> path;  // With the number of parents visited.
  const auto visit = [&](NodeIndex node) {
    if (!is_seen[node]) path.emplace_back(node, 0);
    is_seen[node] = true;
  };
  for (NodeIndex root = 0; root < graph.size(); ++root) {
    for (visit(root); !path.empty();) {
      auto& [node, visited] = path.back();
      if (visited < graph.parents(node).size()) {
        visit(graph.parents(node)[visited++].parent());
      } else {
        sorted.push_back(node);
        path.pop_back();
      }
    }
  }
  return sorted;
}

// For each node and lane, a vector clock counts the lane's nodes that must end before the node
// does.
class OrderBuilder {
 public:
  OrderBuilder(const Graph& graph, RankOrder& order)
      : graph_(graph),
        order_(order),
        sorted_(parents_first(graph)),
        lane_of_(graph.size(), kNoLane) {
    assign_lanes();
    set_clocks();
  }

  void build() {
    // A node of a lane starts right after the last kernel that it needs.
    std::vector<std::vector<NodeIndex>> after_kernel(lanes_[0].nodes.size() + 1);
    for (const NodeIndex index : sorted_) {
      if (lane_of_[index] != 0 && lane_of_[index] != kNoLane)
        after_kernel[clock_of(index)[0]].push_back(index);
    }
    for (std::size_t i = 0; i < after_kernel.size(); ++i) {
      const NodeIndex kernel = i < lanes_[0].nodes.size() ? lanes_[0].nodes[i] : kNoNode;
      const std::vector<NodeIndex>& nodes = after_kernel[i];
      for (std::size_t k = 0; k < nodes.size(); ++k)
        add_lane_node(nodes[k], std::span(nodes).subspan(k + 1), kernel);
      if (kernel == kNoNode) break;
      wait_for_parents_of(kernel);
      order_.entries.push_back({RankOrder::Entry::Kind::kKernel, kernel});
    }
  }

 private:
  struct Lane {
    std::vector<NodeIndex> nodes;
    std::uint32_t issued = 0;
    std::uint32_t ended = 0;  // As far as the program has waited.
  };

  std::span<std::uint32_t> clock_of(NodeIndex node) {
    return {clocks_.data() + node * lanes_.size(), lanes_.size()};
  }

  void assign_lanes() {
    const NodeRoles roles(graph_);
    const std::string_view own_stream = busiest_stream(graph_, roles);
    AnnotationCache annotations(graph_);
    // Groups with the same members are one group in a workload, so they share a lane.
    std::map<std::tuple<NodeType, Group, Peer, std::string_view>, std::uint32_t> known;
    lanes_.emplace_back();
    for (const NodeIndex index : sorted_) {
      const Node& node = graph_.nodes[index];
      const NodeRoles::Role role = roles.of(node);
      const bool is_empty = role == NodeRoles::kKernel && node.duration == 0 && !node.has_work();
      if (role == NodeRoles::kHost || is_empty ||
          (node.is_collective() && graph_.groups[node.link].size() == 1))
        continue;
      const std::string_view stream =
          node.is_collective() || node.is_message() ? "" : annotations.of(node).stream;
      std::uint32_t lane = 0;
      if (role == NodeRoles::kTransfer ||
          (stream != own_stream && !node.on_host && node.origin == DurationOrigin::kRecorded)) {
        lane =
            known
                .try_emplace(
                    {node.type,
                     node.is_collective() ? graph_.groups[node.link].with_communicator(0) : Group(),
                     node.is_message() ? graph_.peers[node.link] : Peer(), stream},
                    lanes_.size())
                .first->second;
        if (lane == lanes_.size()) lanes_.emplace_back();
      }
      lane_of_[index] = lane;
      lanes_[lane].nodes.push_back(index);
    }
    for (const Lane& lane : lanes_)
      order_.first_of_lane.push_back(lane.nodes.empty() ? kNoNode : lane.nodes[0]);
  }

  void set_clocks() {
    clocks_.resize(graph_.size() * lanes_.size());
    std::vector<std::uint32_t> counts(lanes_.size());
    for (const NodeIndex index : sorted_) {
      const std::span<std::uint32_t> clock = clock_of(index);
      const auto follow = [&](NodeIndex parent) {
        std::ranges::transform(clock, clock_of(parent), clock.begin(), std::ranges::max);
      };
      for (const Dependency edge : graph_.parents(index)) follow(edge.parent());
      const std::uint32_t lane = lane_of_[index];
      if (lane == kNoLane) continue;
      if (counts[lane] > 0) follow(lanes_[lane].nodes[counts[lane] - 1]);
      clock[lane] = ++counts[lane];
    }
  }

  // Returns the waits that the node needs beyond those of the program, and of a lane that it queues
  // on.
  std::vector<RankOrder::Wait> waits_of(NodeIndex node, bool is_queued) {
    std::vector<RankOrder::Wait> waits;
    const std::span<const std::uint32_t> clock = clock_of(node);
    const Lane& own = lanes_[lane_of_[node]];
    for (std::uint32_t lane = 1; lane < lanes_.size(); ++lane) {
      const bool is_implied =
          is_queued && own.issued > 0 && clock_of(own.nodes[own.issued - 1])[lane] >= clock[lane];
      if (clock[lane] > lanes_[lane].ended && lane != lane_of_[node] && !is_implied)
        waits.push_back({lane, lanes_[lane].issued - clock[lane]});
    }
    return waits;
  }

  void wait_for_parents_of(NodeIndex node) {
    std::vector<RankOrder::Wait> waits = waits_of(node, false);
    const std::uint32_t own = lane_of_[node];
    if (own != 0 && lanes_[own].ended < lanes_[own].issued) waits.push_back({own, 0});
    if (!waits.empty())
      order_.entries.push_back({.kind = RankOrder::Entry::Kind::kWait, .waits = std::move(waits)});
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane)
      lanes_[lane].ended = std::max(lanes_[lane].ended, clock_of(node)[lane]);
  }

  // A node blocks the program if all that follows it waits for it anyway.
  void add_lane_node(NodeIndex node, std::span<const NodeIndex> later, NodeIndex next_kernel) {
    const std::uint32_t lane = lane_of_[node];
    const auto needs_it = [&](NodeIndex other) {
      return other == kNoNode || clock_of(other)[lane] >= clock_of(node)[lane];
    };
    if (needs_it(next_kernel) && std::ranges::all_of(later, needs_it)) {
      wait_for_parents_of(node);
      order_.entries.push_back({RankOrder::Entry::Kind::kBlocking, node, lane});
    } else {
      order_.entries.push_back(
          {RankOrder::Entry::Kind::kStarted, node, lane, waits_of(node, true)});
    }
    ++lanes_[lane].issued;
  }

  const Graph& graph_;
  RankOrder& order_;
  std::vector<NodeIndex> sorted_;
  std::vector<std::uint32_t> lane_of_;
  std::vector<Lane> lanes_;
  std::vector<std::uint32_t> clocks_;
};

}  // namespace

RankOrder::RankOrder(const Graph& graph) { OrderBuilder(graph, *this).build(); }

}  // namespace etforge::lift
