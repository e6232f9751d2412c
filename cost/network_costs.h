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
