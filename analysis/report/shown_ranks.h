#pragma once

#include <optional>
#include <span>
#include <vector>

#include "etforge/driver/simulate.h"

namespace etforge {

// At most `most` ranks that stand for the rest, rising and each of another class: first those of
// `wanted`, then one for each graph, then other classes, spread evenly. Of ranks that were not
// recorded, only wanted ones.
std::vector<Rank> representative_ranks(const Simulation& simulation, std::span<const Rank> wanted,
                                       std::size_t most);

// Each rank's place in a pipeline: how many steps down messages on the axis `pp` lead from it.
// Empty for a rank that has no such message.
std::vector<std::optional<Rank>> pipeline_stages(const TraceSet& set, std::span<const Rank> ranks);

}  // namespace etforge
