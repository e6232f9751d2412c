#pragma once

#include <string>

#include "etforge/base/files.h"
#include "etforge/base/progress.h"
#include "etforge/simulator/engine.h"

namespace etforge {

struct AstraProgram {
  std::string path;
  Nanoseconds timeout = 3600 * static_cast<Nanoseconds>(kNanosecondsPerSecond);

  // Throws Error if the path names no executable file.
  void check() const;
};

// Runs the real ASTRA-sim on an output folder with `trace-enabled` on, and reads each node's times
// from its log. Each rank must be a class of `matching`. Calls `progress` while it waits. Throws
// Error unless every rank finishes in time.
Timetable run_astra_sim(const AstraProgram& program, const Path& folder, const Matching& matching,
                        const Progress& progress);

}  // namespace etforge
