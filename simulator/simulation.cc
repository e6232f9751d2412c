#include "etforge/simulator/simulation.h"

#include <algorithm>

namespace etforge {

Nanoseconds Simulation::end_of(ClassIndex owner) const {
  return times[owner].empty() ? 0 : std::ranges::max(times[owner], {}, &NodeTimes::end).end;
}

Matching::Endpoint Simulation::last_to_come(Matching::Endpoint node) const {
  const auto consider = [&](Matching::Endpoint& last, Matching::Endpoint other) {
    const NodeTimes& theirs = times[other.owner][other.node];
    // Some nodes do not wait for their partners in ASTRA-sim.
    if (theirs.start > times[last.owner][last.node].start &&
        theirs.start <= times[node.owner][node.node].end)
      last = other;
  };
  const Node& own = matching->graph(node.owner).nodes[node.node];
  Matching::Endpoint last = node;
  if (own.type == NodeType::kRecv) consider(last, matching->partner_of(node.owner, node.node));
  if (!own.is_collective()) return last;
  const Matching::Call call = matching->call_of(node.owner, node.node);
  for (const Matching::Team::Member& member : call.team.members)
    consider(last, {member.owner, member.calls[call.sequence]});
  return last;
}

Nanoseconds Simulation::transfer_start(Matching::Endpoint node) const {
  const Matching::Endpoint last = last_to_come(node);
  return times[last.owner][last.node].start;
}

}  // namespace etforge
