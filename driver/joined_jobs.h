#pragma once

#include "etforge/driver/simulate.h"

namespace etforge {

// Turns the groups and peers of a job's rank into those of its NPU. `npus` are the job's, by rank.
void place_links(Graph& graph, Rank rank, std::span<const Rank> npus, Rank num_npus);

// Makes one set of several verified jobs, in which rank n is the cluster's NPU n. Each job keeps
// the compute times of its own platform, as given ones, and begins with a wait for its start. Ranks
// no longer share graphs. Throws Error.
TraceSet join_jobs(std::vector<PlacedJob> jobs, Rank num_npus, const Limits& limits);

}  // namespace etforge
