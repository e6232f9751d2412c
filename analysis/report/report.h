#pragma once

#include <string>
#include <vector>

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
  std::vector<Rank> ranks;  // To show; if there are none, some that stand for the rest.
  std::uint64_t max_slices = kDefaultMaxSlices;  // Of all those together.
};

// The data of the view `report`. If the simulation has errors, only the request is in it.
Json report_data(const Simulation& simulation, const ReportRequest& request);

}  // namespace etforge
