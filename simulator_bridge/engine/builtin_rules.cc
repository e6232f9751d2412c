#include <algorithm>
#include <map>
#include <unordered_map>

#include "etforge/simulator_bridge/cost_model.h"
#include "etforge/simulator_bridge/engine/group_traits.h"
#include "etforge/simulator_bridge/engine/link_sharing.h"
#include "etforge/simulator_bridge/engine/network_costs.h"
#include "etforge/simulator_bridge/engine/rules.h"

namespace etforge {
namespace {

using Endpoint = Matching::Endpoint;

// Beyond this many in one dimension, an NPU's links are counted together.
constexpr Rank kMostLinks = 16;

bool has_own_time(const Node& node) {
  return node.origin != DurationOrigin::kModelled && node.duration > 0;
}

class BuiltinRules : public Rules {
 public:
  BuiltinRules(const Matching& matching, const System& system)
      : matching_(matching),
        system_(system),
        first_link_(first_links(system)),
        sharing_(std::size_t{matching.classes()} * (2 * first_link_.back() + 1)),
        routes_(matching.classes()) {
    const Shape shape = system.shape();
    for (const Matching::Team& team : matching.teams())
      footprints_.push_back(
          Footprint::of(matching.catalogue()[team.ordinal].members(team.members[0].rank), shape));
    for (ClassIndex owner = 0; owner < matching.classes(); ++owner) {
      const Rank rank = matching.first_rank(owner);
      for (const Peer& peer : matching.graph(owner).peers)
        routes_[owner].push_back(
            Route::between(rank, static_cast<Rank>(peer.of(rank)), system.network));
    }
  }

  // A recorded duration already holds what other streams took from it.
  std::optional<SlotKind> slot_of(const Node& node) const override {
    return node.is_device_compute() && node.origin != DurationOrigin::kRecorded
               ? std::optional(SlotKind::kCompute)
               : std::nullopt;
  }
  bool fills_slots_eagerly() const override { return false; }

  bool start_alone(Engine& engine, Endpoint which) override {
    const Node& node = node_of(which);
    if (node.is_collective() || node.is_message()) return false;
    if (node.is_device_compute() && node.origin == DurationOrigin::kModelled && node.duration > 0) {
      uses_.assign(1, {device_of(which.owner), 1});
      ending_.assign(1, which);
      start_flow(static_cast<double>(node.duration), 0);
      return true;
    }
    const Link& link = system_.remote_memory;
    const bool is_priced = node.is_memory() && !has_own_time(node);
    engine.end_at(which, engine.now() + (is_priced ? to_duration(link.latency +
                                                                 static_cast<double>(node.bytes) /
                                                                     link.bandwidth)
                                                   : node.duration));
    return true;
  }

  void start_call(Engine& engine, const Matching::Call& call) override {
    const Footprint& footprint = footprints_[&call.team - matching_.teams().data()];
    ending_.clear();
    Bytes bytes = 0;
    // Members that came early recorded their wait too, so the shortest time is the transfer's.
    Nanoseconds recorded = kLongestDuration;
    for (const Matching::Team::Member& member : call.team.members) {
      const Node& node =
          node_of(ending_.emplace_back(Endpoint{member.owner, member.calls[call.sequence]}));
      bytes = std::max(bytes, heaviest_side(matching_.graph(member.owner), node));
      recorded = std::min(recorded, has_own_time(node) ? node.duration : 0);
    }
    if (recorded > 0 || footprint.levels.empty()) {
      for (const Endpoint node : ending_) engine.end_at(node, engine.now() + recorded);
      return;
    }
    price_collective(node_of(ending_[0]).kind, bytes, footprint, system_, transfer_);
    uses_.clear();
    for (const Endpoint node : ending_)
      uses_.push_back({device_of(node.owner), system_.device.communication_share});
    for (std::size_t i = 0; i < footprint.levels.size(); ++i) {
      const std::size_t dimension = footprint.levels[i].dimension;
      for (Rank link = first_link_[dimension]; link < first_link_[dimension + 1]; ++link) {
        for (const Endpoint node : ending_) use(node.owner, node.owner, link, transfer_.busy[i]);
      }
    }
    start_flow(transfer_.work, transfer_.latency);
  }

  void start_message(Engine& engine, Endpoint send) override {
    const Node& node = node_of(send);
    const Route& route = routes_[send.owner][node.link];
    if (has_own_time(node) || route.legs.empty()) {
      engine.end_at(send, engine.now() + node.duration);
      return;
    }
    price_message(node.bytes, route, system_, transfer_);
    uses_.clear();
    const ClassIndex receiver = matching_.partner_of(send.owner, send.node).owner;
    for (std::size_t i = 0; i < route.legs.size(); ++i)
      use(send.owner, receiver,
          first_link_[route.legs[i].dimension] + route.legs[i].link % kMostLinks,
          transfer_.busy[i]);
    ending_.assign(1, send);
    start_flow(transfer_.work, transfer_.latency);
  }

  Nanoseconds next_event(Nanoseconds now) override { return sharing_.next_end(now); }

  void advance(Engine& engine) override {
    while (const std::optional<LinkSharing::FlowId> id = sharing_.take_ended(engine.now())) {
      for (const Endpoint node : flows_[*id].nodes)
        engine.end_at(node, engine.now() + flows_[*id].latency);
    }
  }

 private:
  struct Flow {
    std::vector<Endpoint> nodes;
    Nanoseconds latency = 0;
  };

  // By dimension, and then their total.
  static std::vector<Rank> first_links(const System& system) {
    std::vector<Rank> firsts = {0};
    for (const Dimension& dimension : system.network)
      firsts.push_back(firsts.back() + std::min(links_of(dimension), kMostLinks));
    return firsts;
  }

  // An uneven all-to-all takes as long as its busiest member.
  static Bytes heaviest_side(const Graph& graph, const Node& node) {
    if (!is_uneven(graph, node)) return node.bytes;
    Total received = 0;
    for (const Bytes size : Annotations::decode(graph.extras(node)).recv_sizes) received += size;
    return std::max(node.bytes, static_cast<Bytes>(std::min<Total>(received, INT64_MAX)));
  }

  const Node& node_of(Endpoint which) const {
    return matching_.graph(which.owner).nodes[which.node];
  }

  void use(ClassIndex sender, ClassIndex receiver, Rank link, double share) {
    const std::size_t links = first_link_.back();
    uses_.push_back({2 * (sender * links + link), share});
    uses_.push_back({2 * (receiver * links + link) + 1, share});
  }

  // Compute and collectives share the device as transfers share a link.
  std::size_t device_of(ClassIndex owner) const {
    return std::size_t{2} * matching_.classes() * first_link_.back() + owner;
  }

  void start_flow(double work, double latency) {
    const LinkSharing::FlowId id = sharing_.start(work, uses_);
    if (id == flows_.size()) flows_.emplace_back();
    flows_[id].nodes.swap(ending_);
    flows_[id].latency = to_duration(latency);
  }

  const Matching& matching_;
  const System& system_;
  std::vector<Rank> first_link_;
  LinkSharing sharing_;
  std::vector<Footprint> footprints_;       // By team.
  std::vector<std::vector<Route>> routes_;  // By class and peer.
  std::vector<Flow> flows_;
  // Of the transfer that is being started.
  Transfer transfer_;
  std::vector<LinkSharing::Use> uses_;
  std::vector<Endpoint> ending_;
};

RankTraits footprint_traits(const Group& group, const Shape& shape) {
  if (GroupPlanner(group, shape).is_uniform()) return {};
  return [&group, shape, numbers = std::map<Footprint, std::uint32_t>(),
          by_first = std::unordered_map<Rank, std::uint32_t>()](Rank rank,
                                                                Signature& signature) mutable {
    const auto [known, is_new] = by_first.try_emplace(group.member(rank, 0));
    if (is_new)
      known->second =
          numbers.emplace(Footprint::of(group.members(rank), shape), numbers.size()).first->second;
    signature.push_back(known->second);
  };
}

}  // namespace

FoldOptions builtin_folding(const TraceSet& set, const System& system, FoldOptions options) {
  const auto of_peer = [&system](Rank rank, Rank peer, Signature& signature) {
    for (const Route::Leg& leg : Route::between(rank, peer, system.network).legs)
      signature.insert(signature.end(),
                       {static_cast<std::uint32_t>(leg.dimension), leg.hops, leg.link});
    signature.push_back(~0U);
  };
  options.traits = link_traits(
      set, of_peer, [&](const Group& group) { return footprint_traits(group, system.shape()); });
  return options;
}

std::unique_ptr<Rules> builtin_rules(const Matching& matching, const System& system) {
  return std::make_unique<BuiltinRules>(matching, system);
}

}  // namespace etforge
