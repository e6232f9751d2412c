#pragma once

#include <vector>

#include "etforge/analysis/without_bound.h"
#include "etforge/api/loading.h"
#include "etforge/driver/simulate.h"

namespace etforge::api {

// What the commands that simulate an INPUT have in common. The functions throw Error.
SimulationOptions simulation_options(const Timing& timing);

struct SimulatedInput {
  // For a run of the builtin engine that has no errors.
  FinishedRun finished(const Breakdown& breakdown) const;

  InputOptions loading;
  Origin origin;
  Rank num_npus = 0;
  Platform platform;
  std::vector<Rank> timeline_ranks;  // Empty without --timeline_ranks.
  Simulation simulation;             // Its findings are still to be reported.
};

SimulatedInput simulate_input(const Inputs& inputs, const Job& job, const Text& timeline_ranks,
                              SimulationOptions options, Session& session);

}  // namespace etforge::api
