#pragma once

#include "etforge/feeder/play.h"
#include "etforge/simulator_bridge/astra_config.h"

namespace etforge {

// Whether the node has a duration that no system changes.
inline bool has_own_time(const Node& node) {
  return node.origin != DurationOrigin::kModelled && node.duration > 0;
}

// Rounds to a duration that a node may have.
Nanoseconds to_duration(double nanoseconds);

// How long a compute node with work takes on `device`. Throws Error on a dtype that the device
// lacks.
Nanoseconds compute_time(const Graph& graph, const Node& node, const Annotations& notes,
                         const Device& device);

// Gives each modelled compute node that time.
void model_durations(TraceSet& set, const Device& device);

// A warning if the fullest rank needs more memory than `device` has.
Diagnostics check_memory(const TraceSet& set, const Device& device);

// Rough times for a play that only has to put events in a plausible order. `matching` must be
// folded with the shape of `config`, and must outlive the result.
decltype(PlayRules::cost) rough_costs(const Matching& matching, const AstraConfig& config);

}  // namespace etforge
