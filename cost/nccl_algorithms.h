// A group that leaves the innermost dimension takes the fastest of NCCL's algorithms and protocols.
// Within a machine `ramp` stands for that choice, and rings and tori have none. With N machines,
// and the symbols of network_costs.h:
// - Ring: as there, without the switch's reduction.
// - Tree, for all-reduces: x = 2 S / (0.92 r B). Its steps go up and down a chain within a machine,
//   and log₂ N levels.
// - NVLS tree, if a switch can reduce: x is that switch's own reduction, and elsewhere 2 S / (r B),
//   or half of it between two machines. It has one step on that switch in place of the chain.
// - PAT, for all-gathers and reduce-scatters with one member in each machine: x is a ring's over
//   0.75. It has log₂ N steps, and for each further member 2.8 us, or one step if that is less.
//
// The protocol LL has half of B. LL128 has 120/128 of it and doubles each step's latency, and
// Simple has all of it at 3.5 times the latency. The NVLS tree uses only Simple.
#pragma once

#include "etforge/cost/network_paths.h"

// NCCL estimates the time of each algorithm with each protocol, and runs the fastest. This does
// the same for collectives across nodes, after NCCL 2.30's src/graph/tuning.cc.
namespace etforge {

// A member also copies its own share through the kernel, which costs about half of sending one.
inline constexpr double kOwnShare = 0.5;

enum class NcclAlgorithm : std::uint8_t {
  kRing,
  kTree,      // A chain within each node, and a double binary tree between nodes.
  kNvlsTree,  // The switches that can reduce do so, and a tree joins the rest.
  kPat,       // Parallel aggregated trees, for groups with one member in each node.
};

struct NcclChoice {
  NcclAlgorithm algorithm = NcclAlgorithm::kRing;
  double latency = 0;
  double payload = 1;  // The share of the bandwidth that its protocol leaves for data.
};

// Whether the group leaves a node, and crosses only switches and direct links on a system that is
// no torus.
bool nccl_chooses_for(const Footprint& footprint, const System& system);

// `kind` is a collective that passes its whole buffer through all members, so no all-to-all, gather
// or scatter. The fastest time never falls as `bytes` grows.
NcclChoice choose_nccl_algorithm(CollectiveKind kind, double bytes, const Footprint& footprint,
                                 const System& system);

// The time for which each byte of the buffer keeps the links of `level` busy, at a payload of 1.
double time_per_byte(NcclAlgorithm algorithm, CollectiveKind kind, const Footprint::Level& level,
                     const Footprint& footprint, const System& system);

// How many times a ring sends the buffer over each of its links.
double ring_passes(CollectiveKind kind, double members);

}  // namespace etforge
