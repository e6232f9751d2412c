#pragma once

#include <vector>

#include "etforge/feeder/outline.h"

namespace etforge {

// For each host node, the part of its duration during which the device would be idle, if the rank
// ran alone with one host thread and one compute stream. Empty if there is no host node.
std::vector<Nanoseconds> exposed_host_times(const Graph& graph, const Outline& outline);

}  // namespace etforge
