// Turns a run into a workload that a person can read and change.
//
// - Loops are found among the kernels. Transfers that differ between rounds stand under conditions.
//   With more layers, the first and the last stay apart, and other patterns repeat.
// - `layers` is a parameter if the loops with several matrix products agree on one count. The
//   optimizer, and gradients or weights that are sent outside those loops, grow with the layers'
//   share of the weights.
// - `--num_npus` adds data-parallel replicas, whose collectives are then modelled on `--system`.
//   The run fixes the other axes. A note says if it fixes this one too, as uneven all-to-alls do.
// - Ranks with the same statements share them. Between two blocking collectives, the slowest one's
//   times count. If the recorded ranks are all alike, those that were not recorded are taken to be
//   like them.
// - It has no memory figures, and leaves out calls among one rank.
#pragma once

#include <string>
#include <vector>

#include "etforge/simulator/simulation.h"

namespace etforge {

struct LiftedWorkload {
  std::string text;
  std::size_t layers = 0;          // 0 if it has no such parameter.
  std::vector<std::string> notes;  // What stays outside the loops, and what cannot be changed.
};

// `run` is of the builtin engine, with a host that costs nothing. Throws Error.
LiftedWorkload lift_run(const Simulation& run, std::string_view source, std::string_view system);

}  // namespace etforge
