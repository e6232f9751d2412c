#pragma once

#include <algorithm>
#include <cmath>

#include "etforge/trace/node.h"

namespace etforge {

// Whether the node has a duration that no system changes.
inline bool has_own_time(const Node& node) {
  return node.origin != DurationOrigin::kModelled && node.duration > 0;
}

// Rounds a time of 0 or more to a duration that a node may have.
inline Nanoseconds to_duration(double nanoseconds) {
  return std::llrint(std::min(nanoseconds, static_cast<double>(kLongestDuration)));
}

}  // namespace etforge
