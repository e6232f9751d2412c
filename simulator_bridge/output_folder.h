#pragma once

#include "etforge/base/progress.h"
#include "etforge/base/shards.h"
#include "etforge/simulator_bridge/prepare.h"
#include "etforge/trace/rank_set.h"

namespace etforge {

inline constexpr std::string_view kTracePrefix = "workload";
inline constexpr std::string_view kRunScript = "run_astra_sim.sh";

// What the manifest says about where the traces came from.
struct Origin {
  std::string source;
  Settings parameters;
};

// For sets that are too large to write plainly, or on one machine.
struct Portion {
  std::optional<RankSet> ranks;
  bool gzip = false;
  Shard shard;
};

struct Written {
  Total bytes = 0;  // Of the traces that this process wrote.
  Diagnostics warnings;
  std::vector<std::uint32_t> missing_shards;  // Until there are none, the folder is as it was.
};

// Writes the traces, ASTRA-sim's files, the run script and the manifest, in place of any earlier
// output there. Throws Error, and then leaves the folder as it was.
Written write_output_folder(const Path& folder, const TraceSet& set, const Platform& platform,
                            Target target, const Origin& origin, const Limits& limits,
                            const Progress& progress = {}, const Portion& portion = {});

}  // namespace etforge
