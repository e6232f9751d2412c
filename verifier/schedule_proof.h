#pragma once

#include <optional>
#include <string>

#include "etforge/trace/chunk_schedule.h"

namespace etforge {

// Whether find_fault() stays within a few seconds and some hundred megabytes.
bool is_provable(const ChunkSchedule& schedule);

// Follows every chunk symbolically. Says where a member sends what it does not have, or does not
// end with exactly what the collective promises; nothing if the schedule is right. Its members and
// chunks must be in range.
std::optional<std::string> find_fault(const ChunkSchedule& schedule);

}  // namespace etforge
