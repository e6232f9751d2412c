#include "etforge/simulator_bridge/lowering/collective_steps.h"

#include <algorithm>
#include <map>

namespace etforge {
namespace {

using enum CollectiveKind;

// Returns the ASTRA-sim collective that loads the busiest link as much. A broadcast, a gather and a
// scatter each move (n - 1) / n of the buffer or all of it over one link, as an all-gather does.
CollectiveKind stand_in_for(CollectiveKind kind) {
  switch (kind) {
    case kBarrier:
      return kAllReduce;
    case kReduce:
    case kReduceScatterBlock:
      return kReduceScatter;
    case kBroadcast:
    case kGather:
    case kScatter:
      return kAllGather;
    default:
      return kind;
  }
}

Peer shifted(const Group& group, Rank rank, Rank places) {
  if (group.is_axis()) return {Peer::Kind::kShift, places, group.axis()};
  return {.value = group.member(rank, (*group.index_of(rank) + places) % group.size())};
}

// What one rank passes to another in a phase of an uneven all-to-all. Data is routed one dimension
// at a time, so `from` holds what ranks that differ from it only in lower dimensions have sent.
class Relay {
 public:
  Relay(const CollectiveCall& call, const Shape& shape, std::size_t dimension)
      : call_(call), below_(shape.stride(dimension)), through_(shape.stride(dimension + 1)) {
    const std::vector<Rank> members = call.group.members(call.rank);
    for (std::size_t i = 0; call.plan.factors.size() > 1 && i < members.size(); ++i) {
      sources_[members[i] / below_].push_back(members[i]);
      destinations_[members[i] % through_].push_back(i);
    }
  }

  Bytes volume(Rank from, Rank to) const {
    if (call_.plan.factors.size() == 1) return call_.sizes_from(from)[*call_.group.index_of(to)];
    const std::vector<std::size_t>& destinations = destinations_.at(to % through_);
    Total total = 0;
    for (const Rank source : sources_.at(from / below_)) {
      const std::span<const Bytes> sizes = call_.sizes_from(source);
      for (const std::size_t destination : destinations) total += sizes[destination];
    }
    return static_cast<Bytes>(std::min<Total>(total, INT64_MAX));
  }

 private:
  const CollectiveCall& call_;
  Rank below_;
  Rank through_;
  std::map<Rank, std::vector<Rank>> sources_;
  std::map<Rank, std::vector<std::size_t>> destinations_;  // As places in the group.
};

}  // namespace

CollectiveRules::CollectiveRules(const AstraConfig& config, bool may_use_involved_dim)
    : shape_(config.shape()),
      splits_(config.splits()),
      reduces_in_every_dimension_(config.settings["collective-optimization"].text() == "baseline"),
      may_use_involved_dim_(may_use_involved_dim) {
  for (const CollectiveKind kind : kAstraCollectives) algorithms_.try_emplace(kind, config, kind);
}

bool CollectiveRules::takes(CollectiveKind kind, Bytes bytes, Rank members) const {
  return stand_in_for(kind) == kind && bytes >= least_size(kind, members);
}

bool CollectiveRules::may_need_rings() const {
  constexpr Rank kNoPowerOfTwo = 3;
  return std::ranges::any_of(algorithms_, [](const auto& entry) {
    return !entry.second.fault_on_subgroup(kNoPowerOfTwo).empty();
  });
}

std::vector<CollectiveStep> CollectiveRules::steps_for(const CollectiveCall& call) const {
  const CollectiveKind kind = stand_in_for(call.kind);
  if (std::optional<CollectiveStep> step = as_one_call(kind, call)) return {std::move(*step)};
  Steps steps;
  kind == kAllToAll ? add_exchanges(call, steps) : add_phases(kind, call, steps);
  return steps;
}

// ASTRA-sim runs a collective dimension by dimension only on all ranks or on an unnamed group.
std::optional<CollectiveStep> CollectiveRules::as_one_call(CollectiveKind kind,
                                                           const CollectiveCall& call) const {
  if (call.sizes_from || !call.plan.is_whole_dimensions) return std::nullopt;
  const AstraAlgorithms& algorithms = algorithms_.at(kind);
  std::vector<bool> involved(shape_.count());
  // Chunks overlap across dimensions only within one call.
  bool ring_would_do = splits_ == 1 || call.plan.factors.size() == 1;
  for (const GroupPlan::Factor& factor : call.plan.factors) {
    involved[factor.dimension] = true;
    ring_would_do = ring_would_do && algorithms.overridden_on_subgroup(factor.dimension).empty();
  }
  const bool is_subgroup = call.group.size() != shape_.num_npus();
  if (is_subgroup && (ring_would_do || kind == kAllToAll || !may_use_involved_dim_))
    return std::nullopt;
  if (!algorithms.fault_on_dimensions(involved).empty()) return std::nullopt;
  return CollectiveStep{.type = NodeType::kCollective,
                        .bytes = std::max(call.bytes, least_size(kind, call.group.size())),
                        .kind = kind,
                        .group = is_subgroup ? Group(shape_.axis(involved)) : call.group,
                        .by_involved_dim = is_subgroup};
}

void CollectiveRules::add_phase(CollectiveKind kind, Bytes bytes, const Group& group, Rank rank,
                                Steps& steps) const {
  const Rank members = group.size();
  // A group of all ranks gets here only if its own algorithm is unusable.
  if (members != shape_.num_npus() && algorithms_.at(kind).fault_on_subgroup(members).empty()) {
    steps.push_back({.type = NodeType::kCollective,
                     .bytes = std::max(bytes, least_size(kind, members)),
                     .kind = kind,
                     .group = group});
    return;
  }
  const Bytes shard = std::max<Bytes>(divide_up(bytes, members), 1);
  for (Rank step = 0; step < (members - 1) * (kind == kAllReduce ? 2 : 1); ++step) {
    steps.push_back({NodeType::kSend, shard, shifted(group, rank, 1)});
    steps.push_back({NodeType::kRecv, shard, shifted(group, rank, members - 1)});
  }
}

// Adds a phase for each dimension, in ASTRA-sim's own order.
void CollectiveRules::add_phases(CollectiveKind kind, const CollectiveCall& call,
                                 Steps& steps) const {
  const std::vector<GroupPlan::Factor>& factors = call.plan.factors;
  const auto phase = [&](CollectiveKind which, Bytes bytes, std::size_t i) {
    add_phase(which, bytes, factors[i].group, call.rank, steps);
  };
  if (kind == kAllReduce && reduces_in_every_dimension_) {
    for (std::size_t i = 0; i < factors.size(); ++i) phase(kind, call.bytes, i);
    return;
  }
  std::vector<Bytes> buffers = {call.bytes};
  for (const GroupPlan::Factor& factor : factors)
    buffers.push_back(divide_up(buffers.back(), factor.group.size()));
  const std::size_t top = factors.size() - 1;
  for (std::size_t i = 0; kind != kAllGather && i < top; ++i) phase(kReduceScatter, buffers[i], i);
  phase(kind, buffers[top], top);
  for (std::size_t i = top; kind != kReduceScatter && i-- > 0;) phase(kAllGather, buffers[i], i);
}

// Adds pairwise messages, dimension by dimension. Sends come first: they need no posted receive.
void CollectiveRules::add_exchanges(const CollectiveCall& call, Steps& steps) const {
  const Bytes for_each_member = std::max<Bytes>(divide_up(call.bytes, call.group.size()), 1);
  for (const auto& [group, dimension] : call.plan.factors) {
    const std::optional<Relay> relay =
        call.sizes_from ? std::optional(Relay(call, shape_, dimension)) : std::nullopt;
    for (const NodeType type : {NodeType::kSend, NodeType::kRecv}) {
      const bool sends = type == NodeType::kSend;
      for (Rank distance = 1; distance < group.size(); ++distance) {
        const Peer peer = shifted(group, call.rank, sends ? distance : group.size() - distance);
        const auto other = static_cast<Rank>(peer.of(call.rank));
        Bytes bytes = for_each_member * (call.group.size() / group.size());
        if (relay)
          bytes = sends ? relay->volume(call.rank, other) : relay->volume(other, call.rank);
        if (bytes > 0) steps.push_back({type, bytes, peer});
      }
    }
  }
}

}  // namespace etforge
