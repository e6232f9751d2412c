// The formulas of a system without a fabric give a collective's latency, its algorithm, its time
// within machines, and how much its busiest NPU sends between them. The paths say what that puts on
// each link.
#include "etforge/simulator/network/fabric_network.h"

#include <algorithm>
#include <map>
#include <optional>

#include "etforge/cost/nccl_algorithms.h"
#include "etforge/cost/network_costs.h"
#include "etforge/system/fabric/builders.h"

namespace etforge {
namespace {

// A PathLayout on the classes of channels.
struct FoldedLayout {
  struct Use {
    std::uint32_t link;
    std::uint32_t count;
    // For each byte of the busiest NPU. In a machine it is the time over that on a healthy link.
    double time;
  };
  std::vector<Use> in_fabric;
  std::vector<Use> in_machines;
  double slowest_in_fabric = 0;
  double slowest_in_machines = 0;
  double largest_flow = 1;
  double latency = 0;
  double busiest_amount = 0;
};

// The system as the formulas see it: its machines on one switch, or else the torus.
System without_fabric(const System& system, const FabricPaths& paths) {
  System plain{.stack = system.stack};
  const bool is_torus = paths.fabric().torus.count() > 0;
  for (const Rank size : paths.shape().sizes) {
    Dimension& dimension = plain.network.emplace_back(dimension_of_fabric(system));
    dimension.topology = is_torus ? Topology::kRing : Topology::kSwitch;
    dimension.size = size;
    dimension.link = {paths.fabric().npu_bandwidth,
                      system.fabric->latency + system.fabric->switch_latency};
    dimension.wraps_around = true;
    dimension.reduction_efficiency = 0;
  }
  if (!paths.fabric().holds_machine_links) plain.network[0] = system.network[0];
  return plain;
}

class FabricNetwork : public NetworkModel {
 public:
  FabricNetwork(const Matching& matching, const System& system, FabricPaths paths,
                LinkClasses classes)
      : matching_(matching),
        system_(system),
        paths_(std::move(paths)),
        classes_(std::move(classes)),
        plain_(without_fabric(system, paths_)),
        outer_(plain_.network.back()),
        usual_rate_(outer_.link.bandwidth * outer_.efficiency),
        bytes_(2 * paths_.fabric().links.size()),
        tier_loads_(paths_.fabric().tiers.size()) {
    start_afresh();
  }

  bool collective(std::size_t group_class, std::span<const Matching::Endpoint> members,
                  TransferDemand& demand) override {
    OfGroupClass& group = of_group_class(group_class);
    if (group.footprint.levels.empty()) return false;
    const Graph& graph = matching_.graph(members[0].rank_class);
    const Node& first = graph.nodes[members[0].node];
    if (is_uneven(graph, first)) {
      uneven_all_to_all(group_class, members, demand);
      return true;
    }

    if (is_star(first.kind)) {
      star(group, graph, first, demand);
      return true;
    }

    const bool is_direct = is_direct_exchange(first.kind);
    const FoldedLayout* layout =
        &layout_of(group, is_direct ? Pattern::kAllToAll : Pattern::kRings);
    take_latency_of(*layout);
    estimate_collective(first.kind, first.bytes, group.footprint, plain_, transfer_);
    if (transfer_.is_tree) layout = &layout_of(group, Pattern::kTrees);
    const auto bytes = static_cast<double>(first.bytes);
    const double count = group.footprint.members;
    const double on_torus =
        bytes * (is_direct ? (count - 1 + kOwnShare) / count : ring_passes(first.kind, count));
    describe(transfer_, group.footprint, *layout,
             is_torus() ? on_torus : transfer_.busy.back() * transfer_.work * usual_rate_, demand);
    return true;
  }

  bool message(Matching::Endpoint send, TransferDemand& demand) override {
    const Node& node = matching_.graph(send.rank_class).nodes[send.node];
    const FoldedLayout& layout = of_peer(send.rank_class, node.link);
    const bool is_in_machine = layout.in_fabric.empty();
    if (is_in_machine && layout.in_machines.empty()) return false;
    const auto bytes = static_cast<double>(node.bytes);
    const Dimension& dimension = is_in_machine ? plain_.network[0] : outer_;
    const double time = bytes / (dimension.link.bandwidth * dimension.efficiency);
    demand.latency =
        is_in_machine ? hops_between(dimension, 0, 1) * dimension.link.latency : layout.latency;
    demand.latency +=
        system_.stack.communication_launch_time + with_ramp(time, dimension.ramp) - time;
    demand.flow.work =
        is_in_machine ? time * layout.slowest_in_machines : bytes * layout.slowest_in_fabric;
    add_uses(layout, bytes, time / links_of(dimension), bytes * layout.largest_flow, demand.flow);
    return true;
  }

  void count(const LinkSharing::Demand& flow, double part, std::vector<double>& by_tier) override {
    const std::size_t tiers = tier_loads_.size();
    by_tier.resize(tiers);
    for (const auto& [link, flows, share] : flow.links) {
      const double time = flows * share * flow.work * part;
      busy_[link] += time;
      for (std::size_t tier = 0; tier < tiers; ++tier)
        by_tier[tier] += time * bandwidths_[link * tiers + tier];
    }
  }

  void spread(std::span<const double> by_tier, Nanoseconds start, Nanoseconds end) override {
    for (std::size_t tier = 0; tier < by_tier.size(); ++tier) {
      if (by_tier[tier] > 0) tier_loads_[tier].add(by_tier[tier], start, end);
    }
  }

  Nanoseconds next_change() const override { return next_change_; }

  void change() override {
    add_up_bytes();
    now_ = next_change_;
    paths_.move_to(now_);
    start_afresh();
  }

  void report(Simulation& result) override {
    add_up_bytes();
    result.fabric = paths_.healthy_fabric();
    result.arc_bytes = std::move(bytes_);
    result.tier_loads = std::move(tier_loads_);
  }

 private:
  struct OfGroupClass {
    std::vector<Rank> members;
    Footprint footprint;
    std::uint64_t groups = 0;  // That it stands for.
    std::array<std::optional<FoldedLayout>, kPatterns> layouts;
    std::map<std::vector<StringId>, std::pair<Transfer, FoldedLayout>> uneven;
    std::map<std::pair<bool, std::size_t>, FoldedLayout>
        stars;  // By whether it gathers, and its root.
  };

  bool is_torus() const { return paths_.fabric().torus.count() > 0; }
  std::uint32_t link_of(Channel channel) const {
    return classes_.class_of.empty() ? channel : classes_.class_of[channel];
  }

  void start_afresh() {
    groups_.assign(matching_.group_classes().size(), {});
    peers_.assign(matching_.classes(), {});
    busy_.assign(classes_.class_of.empty() ? paths_.channels() : classes_.sizes.size(), 0);
    bandwidths_.assign(busy_.size() * tier_loads_.size(), 0);
    for_each_arc([&](BundledGraph::Arc arc, std::uint32_t link, double bandwidth) {
      bandwidths_[link * tier_loads_.size() + paths_.fabric().links[arc / 2].tier] += bandwidth;
    });
    next_change_ = kNoEvent;
    for (const FabricSpec::Fault& fault : system_.fabric->faults) {
      if (fault.from > now_) next_change_ = std::min(next_change_, fault.from);
    }
  }

  // Calls use(arc, its link, its bandwidth) for each arc that has not failed.
  template <typename Use>
  void for_each_arc(Use use) const {
    for (BundledGraph::Arc arc = 0; arc < bytes_.size(); ++arc) {
      if (paths_.fabric().links[arc / 2].bandwidth == 0) continue;
      const auto [channel, arcs] = paths_.router().channel_of(arc);
      use(arc, link_of(channel), paths_.bandwidth(channel) / arcs);
    }
  }

  void add_up_bytes() {
    for_each_arc([&](BundledGraph::Arc arc, std::uint32_t link, double bandwidth) {
      bytes_[arc] += std::max(busy_[link], 0.0) * bandwidth;
    });
  }

  // Of `flows` flows like this one, each channel of a class carries equally many.
  std::vector<FoldedLayout::Use> merged(std::vector<FoldedLayout::Use> uses,
                                        std::uint64_t flows) const {
    if (classes_.class_of.empty()) return uses;
    std::map<std::pair<std::uint32_t, double>, std::uint64_t> counts;
    for (const FoldedLayout::Use& use : uses) counts[{use.link, use.time}] += flows;
    uses.clear();
    for (const auto& [use, count] : counts)
      uses.push_back(
          {use.first, static_cast<std::uint32_t>(count / classes_.sizes[use.first]), use.second});
    return uses;
  }

  FoldedLayout folded(const PathLayout& layout, std::uint64_t flows) const {
    FoldedLayout result{.largest_flow = layout.largest_flow,
                        .latency = static_cast<double>(layout.latency),
                        .busiest_amount = layout.busiest_amount};
    for (const auto& [channel, amount] : layout.loads) {
      result.in_fabric.push_back({link_of(channel), 1, amount / paths_.bandwidth(channel)});
      result.slowest_in_fabric = std::max(result.slowest_in_fabric, result.in_fabric.back().time);
    }
    const Dimension& inner = system_.network[0];
    for (const Channel channel : layout.in_machines) {
      result.in_machines.push_back(
          {link_of(channel), 1,
           inner.link.bandwidth * inner.efficiency * links_of(inner) / paths_.bandwidth(channel)});
      result.slowest_in_machines =
          std::max(result.slowest_in_machines, result.in_machines.back().time);
    }
    result.in_fabric = merged(std::move(result.in_fabric), flows);
    result.in_machines = merged(std::move(result.in_machines), flows);
    return result;
  }

  OfGroupClass& of_group_class(std::size_t index) {
    OfGroupClass& group = groups_[index];
    if (!group.members.empty()) return group;
    const Matching::GroupClass& group_class = matching_.group_classes()[index];
    const ClassIndex first = group_class.members[0].rank_class;
    group.members = matching_.catalogue()[group_class.ordinal].members(group_class.members[0].rank);
    group.footprint = Footprint::of(paths_.npus_of(group.members), paths_.shape());
    group.groups =
        matching_.ranks(first).size() / std::ranges::count(group.members, first, [&](Rank rank) {
          return matching_.folding().class_of[rank];
        });
    return group;
  }

  const FoldedLayout& layout_of(OfGroupClass& group, Pattern pattern) {
    std::optional<FoldedLayout>& layout = group.layouts.at(static_cast<std::size_t>(pattern));
    if (!layout) layout = folded(paths_.of_group(group.members, pattern), group.groups);
    return *layout;
  }

  const FoldedLayout& of_peer(ClassIndex rank_class, std::uint32_t peer) {
    const std::vector<Peer>& peers = matching_.graph(rank_class).peers;
    peers_[rank_class].resize(peers.size());
    std::optional<FoldedLayout>& layout = peers_[rank_class][peer];
    const Rank rank = matching_.first_rank(rank_class);
    if (!layout)
      layout = folded(paths_.of_message(rank, static_cast<Rank>(peers[peer].of(rank))),
                      matching_.ranks(rank_class).size());
    return *layout;
  }

  // The formulas take the way through a switch as two hops.
  void take_latency_of(const FoldedLayout& layout) {
    if (!is_torus()) plain_.network.back().link.latency = layout.latency / 2;
  }

  void uneven_all_to_all(std::size_t group_class, std::span<const Matching::Endpoint> members,
                         TransferDemand& demand) {
    OfGroupClass& group = groups_[group_class];
    const auto [known, is_new] = group.uneven.try_emplace(UnevenCall::key_of(matching_, members));
    auto& [transfer, layout] = known->second;
    if (is_new) {
      const UnevenCall call(matching_, group_class, members);
      layout = folded(paths_.of_uneven(call.members,
                                       [&](std::size_t from, std::size_t to) {
                                         return static_cast<double>(call.sizes[from][to]);
                                       }),
                      1);
      take_latency_of(layout);
      estimate_uneven(paths_.npus_of(call.members), call.sizes, group.footprint, plain_, transfer);
    }
    describe(transfer, group.footprint, layout, layout.busiest_amount, demand);
  }

  void star(OfGroupClass& group, const Graph& graph, const Node& call, TransferDemand& demand) {
    const bool gathers = call.kind == CollectiveKind::kGather;
    // A trace from elsewhere may name any root.
    const std::size_t root = Annotations::decode(graph.extras(call)).root % group.members.size();
    const auto [known, is_new] = group.stars.try_emplace({gathers, root});
    if (is_new) known->second = folded(paths_.of_star(group.members, root, gathers), 1);
    take_latency_of(known->second);
    estimate_collective(call.kind, call.bytes, group.footprint, plain_, transfer_);
    describe(
        transfer_, group.footprint, known->second,
        known->second.busiest_amount * static_cast<double>(call.bytes) / group.footprint.members,
        demand);
  }

  // `sent` is what the busiest NPU sends over the fabric.
  void describe(const Transfer& transfer, const Footprint& footprint, const FoldedLayout& layout,
                double sent, TransferDemand& demand) const {
    demand.latency = transfer.latency;
    LinkSharing::Demand& flow = demand.flow;
    const double in_machines = layout.in_machines.empty() ? 0 : transfer.busy[0] * transfer.work;
    flow.work = with_ramp(
        std::max(in_machines * layout.slowest_in_machines, sent * layout.slowest_in_fabric),
        ramp_of(footprint, plain_));
    if (!layout.in_fabric.empty()) demand.delay = std::max(flow.work - transfer.work, 0.0);
    const Dimension& inner = plain_.network[0];
    add_uses(layout, sent, in_machines,
             layout.in_fabric.empty() ? in_machines * inner.link.bandwidth * inner.efficiency
                                      : sent * layout.largest_flow,
             flow);
  }

  // `largest` is what the flow sends between any two NPUs. Its work must be set.
  void add_uses(const FoldedLayout& layout, double sent, double in_machines, double largest,
                LinkSharing::Demand& flow) const {
    if (flow.work == 0) return;
    flow.rate = largest / flow.work / usual_rate_;
    for (const auto& [link, count, time] : layout.in_fabric)
      flow.links.push_back({link, count, sent * time / flow.work});
    for (const auto& [link, count, time] : layout.in_machines)
      flow.links.push_back({link, count, in_machines * time / flow.work});
  }

  const Matching& matching_;
  const System& system_;
  FabricPaths paths_;
  LinkClasses classes_;
  System plain_;
  Dimension outer_;
  double usual_rate_;
  Nanoseconds now_ = 0;  // Of the latest change.
  Nanoseconds next_change_ = kNoEvent;
  // Layouts are made when they are first needed.
  std::vector<OfGroupClass> groups_;
  std::vector<std::vector<std::optional<FoldedLayout>>> peers_;  // By rank class and peer.
  std::vector<double> busy_;   // By link: its time at work since the latest change.
  std::vector<double> bytes_;  // By arc, up to that change.
  std::vector<LoadCurve> tier_loads_;
  std::vector<double> bandwidths_;  // By link and tier: that of all the arcs that it stands for.
  Transfer transfer_;
};

}  // namespace

std::unique_ptr<NetworkModel> fabric_network(const Matching& matching, const System& system,
                                             FabricPaths paths, LinkClasses classes) {
  return std::make_unique<FabricNetwork>(matching, system, std::move(paths), std::move(classes));
}

}  // namespace etforge
