#pragma once

#include <string>

#include "etforge/simulator_bridge/engine/engine.h"
#include "etforge/simulator_bridge/output_folder.h"

namespace etforge {

struct AstraRun {
  std::string program;
  Nanoseconds timeout = 3600 * static_cast<Nanoseconds>(kNanosecondsPerSecond);
  Path folder;  // Where the folder is kept; a temporary one if empty.
  Origin origin;
  bool keeps_input = false;  // As in Portion.
  Limits limits;
  Progress progress;  // Also called while waiting, so that it can throw to stop the run.
};

// Writes the set as it is, runs the real ASTRA-sim on it, and reads each node's times from its log.
// Each rank must be a class of `matching`. Throws Error unless every rank finishes in time.
Timetable run_astra_sim(const Matching& matching, Platform platform, const AstraRun& run);

}  // namespace etforge
