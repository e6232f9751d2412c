#pragma once

#include <vector>

#include "etforge/verifier/issue_order.h"

namespace etforge {

// ASTRA-sim runs one compute node at a time, but a rank's host and its streams work side by side.
// This schedules the rank alone and gives each moment to one node, a device's before a host's. It
// returns each node's share, or an empty vector if no two nodes can overlap.
std::vector<Nanoseconds> serial_compute_times(const Graph& graph, const IssueOrder& issue_order);

}  // namespace etforge
