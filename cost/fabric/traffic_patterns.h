// Who sends to whom when NCCL runs a collective.
//
// - On a ring: one ring for each NIC that the group has in every machine, through the machines in
// the
//   group's order.
// - An all-reduce for which NCCL chooses a tree: two binary trees for each such NIC.
// - `all_to_all`, `gather`, `scatter`: every pair, or each member and the root.
// - On a torus, all but those three: a ring in both directions along each dimension of the group.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "etforge/cost/fabric/router.h"

namespace etforge {

enum class Pattern : std::uint8_t { kRings, kTrees, kAllToAll };
inline constexpr unsigned kPatterns = 3;

// Takes what some NPUs send to one other, in any unit that holds for the whole pattern.
using TrafficSink = std::function<void(std::span<const Router::Sender> senders, Vertex receiver)>;

// Lists the traffic among the NPUs of a group, which are in its order. That within a machine is
// left out unless the fabric holds the machines' links.
void list_traffic(Pattern pattern, std::span<const Vertex> npus, const Fabric& fabric,
                  const TrafficSink& sink);
// The same for an all-to-all in which member i sends size(i, j) to member j.
void list_all_to_all(std::span<const Vertex> npus, const Fabric& fabric,
                     const std::function<double(std::size_t, std::size_t)>& size,
                     const TrafficSink& sink);
// The same for a gather to the member `root`, or a scatter from it.
void list_star(std::span<const Vertex> npus, const Fabric& fabric, std::size_t root, bool gathers,
               const TrafficSink& sink);

}  // namespace etforge
