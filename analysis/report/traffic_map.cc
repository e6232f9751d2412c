#include "etforge/analysis/report/traffic_map.h"

#include <algorithm>
#include <bit>
#include <map>

#include "etforge/base/parallel.h"
#include "etforge/trace/annotations.h"
#include "etforge/trace/folding.h"
#include "etforge/trace/model_facts.h"

namespace etforge {
namespace {

// What one rank of a graph sends on one axis.
struct Outflow {
  struct InGroup {
    double to_each = 0;
    std::map<Rank, double> to_each_if_root;  // By the root's index.
    std::map<Rank, double> to_member;        // By its index.
  };
  std::map<std::uint32_t, InGroup> groups;  // By group index.
  std::map<std::uint32_t, double> peers;
  double buffers = 0;  // The sum of the buffer sizes, by which axes are ranked.
};
using Outflows = std::map<std::string_view, Outflow>;  // By axis.

void add_collective(const Node& node, const Annotations& notes, Rank members,
                    Outflow::InGroup& flow) {
  const auto whole = static_cast<double>(node.bytes);
  const double shard = whole / members;
  switch (node.kind) {
    case CollectiveKind::kAllReduce:
      flow.to_each += 2 * shard;
      break;
    case CollectiveKind::kBroadcast:
    case CollectiveKind::kScatter:
      flow.to_each_if_root[notes.root] += node.kind == CollectiveKind::kScatter ? shard : whole;
      break;
    case CollectiveKind::kReduce:
    case CollectiveKind::kGather:
      if (notes.root < members)
        flow.to_member[notes.root] += node.kind == CollectiveKind::kGather ? shard : whole;
      break;
    case CollectiveKind::kBarrier:
      break;
    default:
      if (notes.send_sizes.size() != members) {
        flow.to_each += shard;
        break;
      }
      for (Rank i = 0; i < members; ++i)
        flow.to_member[i] += static_cast<double>(notes.send_sizes[i]);
  }
}

Outflows outflows_of(const Graph& graph) {
  Outflows flows;
  AnnotationCache annotations(graph);
  for (const Node& node : graph.nodes) {
    if (!node.is_collective() && node.type != NodeType::kSend) continue;
    const Annotations& notes = annotations.of(node);
    Outflow& flow = flows[notes.axis.empty() ? "(no axis)" : notes.axis];
    flow.buffers += static_cast<double>(node.bytes);
    if (node.is_collective()) {
      add_collective(node, notes, graph.groups[node.link].size(), flow.groups[node.link]);
    } else {
      flow.peers[node.link] += static_cast<double>(node.bytes);
    }
  }
  return flows;
}

// Fills one layer of a map. What members send to all others is summed by cell first, so that a
// group costs its size and not the square of that.
class LayerPainter {
 public:
  LayerPainter(const TraceSet& set, const GroupCatalogue& catalogue, const TrafficMap& map)
      : set_(set), catalogue_(catalogue), map_(map), bytes_(std::size_t{map.cells} * map.cells) {}

  void add(Rank rank, const Outflow& flow) {
    const Graph& graph = set_.graph(rank);
    for (const auto& [link, bytes] : flow.peers)
      add_pair(rank, static_cast<Rank>(graph.peers[link].of(rank)), bytes);
    for (const auto& [link, sent] : flow.groups) {
      const Group& group = graph.groups[link];
      for (const auto& [index, bytes] : sent.to_member)
        add_pair(rank, group.member(rank, index), bytes);
      const auto as_root = sent.to_each_if_root.find(group.index_of(rank).value_or(group.size()));
      const double to_each =
          sent.to_each + (as_root == sent.to_each_if_root.end() ? 0 : as_root->second);
      if (to_each > 0)
        senders_[{catalogue_.ordinals(set_.graph_of[rank])[link], group.member(rank, 0)}]
                [rank / map_.ranks_per_cell] += to_each;
    }
  }

  std::vector<double> finish() && {
    for (const auto& [key, by_cell] : senders_) {
      std::map<Rank, Rank> members_by_cell;
      for (const Rank member : catalogue_[key.first].members(key.second)) {
        if (member < map_.ranks) ++members_by_cell[member / map_.ranks_per_cell];
      }
      for (const auto& [from, to_each] : by_cell) {
        for (const auto& [to, members] : members_by_cell)
          cell(from, to) += to_each * (from == to ? members - 1 : members);
      }
    }
    return std::move(bytes_);
  }

 private:
  double& cell(Rank from, Rank to) { return bytes_[std::size_t{from} * map_.cells + to]; }

  void add_pair(Rank from, Rank to, double bytes) {
    if (to != from && to < map_.ranks)
      cell(from / map_.ranks_per_cell, to / map_.ranks_per_cell) += bytes;
  }

  const TraceSet& set_;
  const GroupCatalogue& catalogue_;
  const TrafficMap& map_;
  std::vector<double> bytes_;
  // By a group's ordinal and first member, then by cell: what is sent to each other member.
  std::map<std::pair<std::uint32_t, Rank>, std::map<Rank, double>> senders_;
};

// The layer of each axis, and the layers' names.
std::pair<std::map<std::string_view, std::size_t>, std::vector<std::string>> assign_layers(
    std::span<const Outflows> flows, std::span<const Rank> ranks_by_graph) {
  constexpr std::size_t kMostLayers = 8;
  std::map<std::string_view, double> totals;
  for (std::size_t i = 0; i < flows.size(); ++i) {
    for (const auto& [axis, flow] : flows[i]) totals[axis] += flow.buffers * ranks_by_graph[i];
  }
  std::vector<std::pair<std::string_view, double>> sorted(totals.begin(), totals.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& axis) { return axis.second; });
  std::map<std::string_view, std::size_t> layers;
  std::vector<std::string> names;
  for (const auto& [axis, total] : sorted) {
    if (names.size() < kMostLayers) {
      names.emplace_back(axis);
    } else {
      names.back() = "other axes";
    }
    layers[axis] = names.size() - 1;
  }
  return {std::move(layers), std::move(names)};
}

}  // namespace

std::vector<TrafficMap> traffic_maps(const TraceSet& set,
                                     const std::vector<TrafficWindow>& windows) {
  const std::vector<Rank> recorded = recorded_ranks_by_graph(set);
  std::vector<Outflows> flows(set.graphs.size());
  parallel_for(flows.size(), [&](std::size_t i) {
    if (recorded[i] > 0) flows[i] = outflows_of(set.graphs[i]);
  });
  const auto layers = assign_layers(flows, recorded);
  const GroupCatalogue catalogue(set);

  std::vector<TrafficMap> maps;
  for (const TrafficWindow& window : windows) {
    // A power of two aligns the cells with most groups.
    const auto per_cell =
        static_cast<Rank>(std::bit_ceil(divide_up(window.ranks, window.most_cells)));
    TrafficMap& map = maps.emplace_back(
        TrafficMap{window.ranks, per_cell, static_cast<Rank>(divide_up(window.ranks, per_cell))});
    map.layers.resize(layers.second.size());
    parallel_for(map.layers.size(), [&](std::size_t layer) {
      LayerPainter painter(set, catalogue, map);
      for (Rank rank = 0; rank < map.ranks; ++rank) {
        for (const auto& [axis, flow] : flows[set.graph_of[rank]]) {
          if (layers.first.at(axis) == layer) painter.add(rank, flow);
        }
      }
      map.layers[layer] = {layers.second[layer], std::move(painter).finish()};
    });
  }
  return maps;
}

}  // namespace etforge
