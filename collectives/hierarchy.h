// One schedule for a group that is a product of smaller groups, from an algorithm for each.
#pragma once

#include <functional>
#include <span>

#include "etforge/base/limits.h"
#include "etforge/trace/chunk_schedule.h"

namespace etforge {

// Returns one level's schedule for a kind. The schedule must outlive the call of compose().
using LevelSchedule = std::function<const ChunkSchedule&(std::size_t level, CollectiveKind kind)>;

// `levels` has the size of each level, innermost first. Throws Error at the limit on nodes.
ChunkSchedule compose(CollectiveKind kind, std::span<const Rank> levels,
                      const LevelSchedule& schedule_of, const Limits& limits);

}  // namespace etforge
