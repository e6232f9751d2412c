#pragma once

#include <algorithm>
#include <cmath>

#include "etforge/trace/graph.h"

namespace etforge {

// Whether the node has a duration that no system changes.
inline bool has_own_time(const Node& node) {
  return node.origin != DurationOrigin::kModelled && node.duration > 0;
}

inline bool uses_remote_memory(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, &Node::is_memory);
}

[[noreturn]] void refuse_duration(double nanoseconds);

// Rounds a modelled time of 0 or more to a duration that a node may have. Throws Error if it is too
// long for one, which comes from a slip in a unit.
inline Nanoseconds to_duration(double nanoseconds) {
  if (nanoseconds > static_cast<double>(kLongestDuration)) refuse_duration(nanoseconds);
  return std::llrint(nanoseconds);
}

}  // namespace etforge
