// Tables in CSV, with numbers in base units.
//
// A rank's idle time is split into a late start, a late peer, a message, having finished, and the
// host. Where several causes hold, the first of these counts.
#pragma once

#include <span>
#include <string>

#include "etforge/simulator/simulation.h"

namespace etforge {

// A row for each rank of a run that ends at `run_time`.
std::string ranks_csv(const Simulation& simulation, Nanoseconds run_time);
// A row for each node of these ranks. Throws Error if the text would pass the limit on memory.
std::string nodes_csv(const TraceSet& set, std::span<const Rank> ranks, const Limits& limits);

}  // namespace etforge
