#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "etforge/base/diagnostic.h"
#include "etforge/trace/graph.h"

namespace etforge {

// Whether the node has a given or recorded duration, which does not depend on the system.
inline bool has_own_time(const Node& node) {
  return node.origin != DurationOrigin::kModelled && node.duration > 0;
}

inline bool uses_remote_memory(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, &Node::is_memory);
}

// From a time such as "500ms", or from a plain number of seconds. Returns nothing for a negative
// time, and at most kLongestDuration.
std::optional<Nanoseconds> parse_duration(const std::string& text);

[[noreturn]] void refuse_duration(double nanoseconds);

// Throws Error if a simulation has come so far that sums of times could overflow.
inline void check_simulated_time(Nanoseconds time) {
  constexpr Nanoseconds kCentury = 365 * kLongestDuration;
  if (time > kCentury) throw Error(code::kLimit, "the simulated time passes a century");
}

// Rounds a non-negative modelled time to a duration. Throws Error if it exceeds kLongestDuration,
// which usually means a mistake in a unit.
inline Nanoseconds to_duration(double nanoseconds) {
  if (nanoseconds > static_cast<double>(kLongestDuration)) refuse_duration(nanoseconds);
  return std::llrint(nanoseconds);
}

}  // namespace etforge
