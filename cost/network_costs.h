// The time of one transfer alone. docs/systems.md gives it in terms of x, the time of the bytes in
// the slowest dimension. Take a buffer S, n members of which a machine has r, and B = bandwidth ×
// efficiency:
// - All-gather and reduce-scatter: x = S (n − ½) / n / (r B), with the latencies of a ring's n − 1
//   steps, each on the link that it crosses.
// - All-reduce and barrier: x = S (2n − 1½) / n / (r B), twice round the ring. If it is less, x is
//   the switch's own reduction: S (1 + 1/members on the switch) / (r × bandwidth ×
//   `reduction_efficiency`).
// - Broadcast and reduce: x = S / (r B), once round the ring.
// - All-to-all, gather and scatter: x = S (peers that way + ½) / n / B, on a ring times the mean
//   hops, with one step in each dimension. If uneven, x is the bytes of the busiest link over B.
// - A message: x = S / B, in one step.
//
// The half is a member's copy of its own share. A collective uses both links of a whole ring, and
// all that lead to its members in a fully connected dimension. On a torus each dimension carries a
// share of the buffer at once, so their bandwidths add up, as far as a cut through each allows, and
// the steps are those of each dimension's own ring; an all-reduce between slices takes a tree's.
// Members that are k apart on a ring get 1/k of its links, since the groups between them are taken
// to be at work too.
#pragma once

#include <span>
#include <vector>

#include "etforge/cost/network_paths.h"

// Estimates the time of a transfer that has the network to itself.
namespace etforge {

struct Transfer {
  double latency = 0;
  double work = 0;           // The time for which it uses links.
  std::vector<double> busy;  // By level or leg: the share of that time for which those are busy.
  bool is_tree = false;
};

// Whether all of its traffic goes to its root, or comes from it.
constexpr bool is_star(CollectiveKind kind) {
  return kind == CollectiveKind::kGather || kind == CollectiveKind::kScatter;
}

// Whether members send straight to one another. The root of a gather or a scatter does what every
// member of an all-to-all does.
constexpr bool is_direct_exchange(CollectiveKind kind) {
  return kind == CollectiveKind::kAllToAll || is_star(kind);
}

// These fill `transfer`, and reuse its memory. `bytes` is the size of the whole buffer.
void estimate_collective(CollectiveKind kind, Bytes bytes, const Footprint& footprint,
                         const System& system, Transfer& transfer);
// Estimates an all-to-all in which member i sends sizes[i][j] bytes to member j.
void estimate_uneven(std::span<const Rank> members, std::span<const std::vector<Bytes>> sizes,
                     const Footprint& footprint, const System& system, Transfer& transfer);
void estimate_message(Bytes bytes, const Route& route, const System& system, Transfer& transfer);

}  // namespace etforge
