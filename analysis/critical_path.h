#pragma once

#include <map>
#include <string>
#include <vector>

#include "etforge/simulator/simulation.h"

namespace etforge {

// The chain of nodes that decides a run's time, from the last to the first.
struct CriticalPath {
  struct Step {
    Matching::Endpoint at;
    Nanoseconds time = 0;
  };

  // `rank_class` is one that ends last, at `time`.
  CriticalPath(const Simulation& simulation, ClassIndex rank_class, Nanoseconds time);

  // Sums the steps by operator class, or by kind of transfer and axis.
  std::map<std::string, Nanoseconds> by_label(const Simulation& simulation) const;

  std::vector<Step> steps;
  Nanoseconds launching = 0;  // Between the steps, while a kernel waits for the host.
  Nanoseconds sharing = 0;    // What the steps lose by sharing the links of a fabric.
};

}  // namespace etforge
