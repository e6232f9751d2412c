#pragma once

#include "etforge/base/output/shards.h"
#include "etforge/base/progress.h"
#include "etforge/driver/earlier_output.h"
#include "etforge/driver/prepare.h"
#include "etforge/simulator_bridge/runner/run_script.h"
#include "etforge/trace/rank_set.h"

namespace etforge {

// What the manifest says about where the traces came from.
struct Origin {
  std::string source;
  Settings parameters;
};

// Options for sets that are too large to write uncompressed, in full or on one computer.
struct Portion {
  std::optional<RankSet> ranks;
  bool gzip = false;
  Shard shard;
  // Whether the set keeps everything in the traces that it was read from, and so may replace them.
  bool keeps_input = false;
};

struct Written {
  Total bytes = 0;  // Of the traces that this process wrote.
  Diagnostics warnings;
  Shard shard;
  std::vector<Rank> removed_ranks;  // Traces of another job, beside the ranks that were chosen.
  bool has_all_ranks = false;
  std::vector<std::uint32_t> missing_shards;  // The folder is unchanged until this is empty.
};

// Writes the traces, ASTRA-sim's files, the run script and the manifest, in place of any earlier
// output there. Chosen ranks add to those of the same job. Throws Error, and then leaves the folder
// as it was.
Written write_output_folder(const Path& folder, const TraceSet& set, const Platform& platform,
                            Target target, const Origin& origin, const Limits& limits,
                            const Progress& progress = {}, const Portion& portion = {});

}  // namespace etforge
