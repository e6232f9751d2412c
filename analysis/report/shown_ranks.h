#pragma once

#include <optional>
#include <span>
#include <vector>

#include "etforge/driver/simulate.h"

namespace etforge {

// Returns at most `most` ascending ranks, each of a different rank class. It takes `wanted` first,
// then one for each graph, then evenly spaced others. Unrecorded ranks appear only if wanted.
std::vector<Rank> representative_ranks(const Simulation& simulation, std::span<const Rank> wanted,
                                       std::size_t most);

// Returns each rank's pipeline stage, found by following `pp` messages to ever lower ranks. Empty
// for a rank that has no such message.
std::vector<std::optional<Rank>> pipeline_stages(const TraceSet& set, std::span<const Rank> ranks);

}  // namespace etforge
