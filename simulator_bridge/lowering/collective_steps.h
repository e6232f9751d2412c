#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "etforge/simulator_bridge/config/astra_algorithms.h"
#include "etforge/trace/group_plan.h"

namespace etforge {

// One rank's part in a collective of two or more members.
struct CollectiveCall {
  CollectiveKind kind;
  Bytes bytes;
  const Group& group;
  const GroupPlan& plan;
  Rank rank;
  // Only for an uneven all-to-all: what a member sends to each member.
  std::function<std::span<const Bytes>(Rank member)> sizes_from;
};

// A collective, a send or a receive.
struct CollectiveStep {
  NodeType type;
  Bytes bytes;
  Peer peer;
  CollectiveKind kind{};
  Group group;
  bool by_involved_dim = false;  // Rather than by the group's name.
};

// Rewrites each collective so that ASTRA-sim runs it and charges it for every dimension.
class CollectiveRules {
 public:
  CollectiveRules(const AstraConfig& config, bool may_use_involved_dim);

  // Returns the steps in order. There are none if the rank has nothing to send or receive.
  std::vector<CollectiveStep> steps_for(const CollectiveCall& call) const;

  // Whether ASTRA-sim has this collective, and can take a buffer of this size.
  bool takes(CollectiveKind kind, Bytes bytes, Rank members) const;
  // Whether some group might get a ring of messages, for want of a usable algorithm.
  bool may_need_rings() const;

 private:
  using Steps = std::vector<CollectiveStep>;

  Bytes least_size(CollectiveKind kind, Rank members) const {
    return algorithms_.at(kind).least_size(members);
  }
  std::optional<CollectiveStep> as_one_call(CollectiveKind kind, const CollectiveCall& call) const;
  void add_phase(CollectiveKind kind, Bytes bytes, const Group& group, Rank rank,
                 Steps& steps) const;
  void add_phases(CollectiveKind kind, const CollectiveCall& call, Steps& steps) const;
  void add_exchanges(const CollectiveCall& call, Steps& steps) const;

  Shape shape_;
  std::uint64_t splits_;
  bool reduces_in_every_dimension_;
  bool may_use_involved_dim_;
  std::map<CollectiveKind, AstraAlgorithms> algorithms_;
};

}  // namespace etforge
