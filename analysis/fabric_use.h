// How a simulated run used its fabric.
#pragma once

#include <string>
#include <vector>

#include "etforge/base/json.h"
#include "etforge/simulator/simulation.h"

namespace etforge {

struct FabricUse {
  // One direction of a link, or both directions of all links of a tier. A utilisation is the bytes
  // over what the healthy link could carry in the whole run.
  struct Load {
    std::string name;
    std::uint64_t links = 1;
    double bytes = 0;
    double utilisation = 0;
    double highest_utilisation = 0;
  };

  // `simulation` must have a fabric. `time` is its length.
  FabricUse(const Simulation& simulation, Nanoseconds time);
  // `lost` is the time that sharing links cost.
  Json to_json(const std::string& name, Nanoseconds lost) const;

  std::vector<Load> tiers;
  std::vector<Load> busiest_links;
};

// For each tier of the fabric: its mean utilisation in each of up to 1,024 equal intervals.
Json tier_loads_json(const Simulation& simulation, Nanoseconds time);

// A row for each direction of each link of the simulation's fabric.
std::string links_csv(const Simulation& simulation, Nanoseconds time);

inline constexpr const char* kFlowsHeading = "src,dst,bytes,start_ns,finish_ns\n";
// A row for each message between ranks, by its sender and in the order of its trace. For one of
// several jobs, `npus` take the place of its ranks, and `start` is added to its times.
std::string flows_csv(const Simulation& simulation, std::span<const Rank> npus = {},
                      Nanoseconds start = 0);

}  // namespace etforge
