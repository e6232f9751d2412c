// Turns a run into a workload that a person can read and change. docs/explaining.md has the rules.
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
