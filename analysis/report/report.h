#pragma once

#include <string>
#include <vector>

#include "etforge/analysis/without_bound.h"
#include "etforge/base/json.h"
#include "etforge/driver/simulate.h"

namespace etforge {

inline constexpr std::uint64_t kDefaultMaxSlices = 250'000;

struct ReportRequest {
  std::string name;
  Settings settings;  // What the user set.
  Rank num_npus = 0;
  System system;
  EngineKind engine = EngineKind::kBuiltin;
  Diagnostics findings;     // Of loading and of simulating.
  std::vector<Rank> ranks;  // The ranks to show. If empty, representative ones are chosen.
  std::uint64_t max_slices = kDefaultMaxSlices;  // The limit for all shown ranks together.
  std::function<FinishedRun(const Breakdown&)>
      finished;  // Needed for the sentence on what bounds the step.
};

// The data of the view `report`. If the simulation has errors, only the request is in it.
Json report_data(const Simulation& simulation, const ReportRequest& request);

}  // namespace etforge
