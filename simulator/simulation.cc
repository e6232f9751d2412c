#include "etforge/simulator/simulation.h"

#include <algorithm>

namespace etforge {

std::vector<Nanoseconds> Simulation::ends_by_rank() const {
  std::vector<Nanoseconds> by_class(matching->classes());
  for (ClassIndex rank_class = 0; rank_class < by_class.size(); ++rank_class)
    by_class[rank_class] = end_of(rank_class);
  std::vector<Nanoseconds> ends;
  ends.reserve(matching->folding().class_of.size());
  for (const ClassIndex rank_class : matching->folding().class_of)
    ends.push_back(by_class[rank_class]);
  return ends;
}

Nanoseconds Simulation::sharing_delay(Matching::Endpoint node) const {
  if (!fabric) return 0;
  const auto& delays = sharing_delays[node.rank_class];
  const auto found = std::ranges::lower_bound(delays, std::pair(node.node, Nanoseconds{0}));
  return found != delays.end() && found->first == node.node ? found->second : 0;
}

Matching::Endpoint Simulation::last_to_come(Matching::Endpoint node) const {
  const NodeTimes ours = times.of(node);
  Nanoseconds latest = ours.start;
  const auto consider = [&](Matching::Endpoint& last, Matching::Endpoint other) {
    const Nanoseconds theirs = times.of(other).start;
    // Some nodes do not wait for their partners in ASTRA-sim.
    if (theirs <= latest || theirs > ours.end) return;
    latest = theirs;
    last = other;
  };
  const Node& own = matching->graph(node.rank_class).nodes[node.node];
  Matching::Endpoint last = node;
  if (own.type == NodeType::kRecv) consider(last, matching->partner_of(node.rank_class, node.node));
  if (!own.is_collective()) return last;
  const Matching::Call call = matching->call_of(node.rank_class, node.node);
  for (const Matching::GroupClass::Member& member : call.group_class.members)
    consider(last, {member.rank_class, member.calls[call.sequence]});
  return last;
}

Nanoseconds Simulation::transfer_start(Matching::Endpoint node) const {
  return times.of(last_to_come(node)).start;
}

}  // namespace etforge
