#pragma once

#include "etforge/base/progress.h"
#include "etforge/simulator_bridge/prepare.h"

namespace etforge {

inline constexpr std::string_view kTracePrefix = "workload";
inline constexpr std::string_view kRunScript = "run_astra_sim.sh";

// What the manifest says about where the traces came from.
struct Origin {
  std::string source;
  Settings parameters;
};

struct Written {
  Total bytes = 0;  // Of the traces.
  Diagnostics warnings;
};

// Writes the traces, ASTRA-sim's files, the run script and the manifest, in place of any earlier
// output there. Throws Error, and then leaves the folder as it was.
Written write_output_folder(const Path& folder, const TraceSet& set, const Platform& platform,
                            Target target, const Origin& origin, const Limits& limits,
                            const Progress& progress = {});

}  // namespace etforge
