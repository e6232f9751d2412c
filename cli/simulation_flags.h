#pragma once

#include <vector>

#include "etforge/cli/shared_flags.h"
#include "etforge/driver/simulate.h"

// What the commands that simulate an INPUT have in common.
namespace etforge::cli {

// `own`, the flags that choose the engine and what it models, and those of the input.
Flags with_simulation_flags(Flags own);

SimulationOptions simulation_options(const Arguments& arguments);

struct SimulatedInput {
  InputOptions loading;
  Origin origin;
  Rank num_npus = 0;
  Platform platform;
  std::vector<Rank> timeline_ranks;  // Empty without --timeline_ranks.
  Simulation simulation;             // Its findings are still to be reported.
};

SimulatedInput simulate_input(const Arguments& arguments, SimulationOptions options,
                              Console& console);

}  // namespace etforge::cli
