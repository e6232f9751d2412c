#pragma once

#include <string_view>

#include "etforge/base/progress.h"
#include "etforge/base/staged_folder.h"
#include "etforge/trace/group_file.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

struct RankFileChoice {
  std::function<bool(Rank)> wants;  // All ranks, if empty.
  bool gzip = false;                // As <prefix>.<rank>.et.gz.
};

// Writes <prefix>.<rank>.et for each chosen rank, in parallel. Returns the bytes written. Throws
// Error at once if the disk cannot hold them.
Total write_rank_files(const TraceSet& set, const GroupNames& names, std::string_view prefix,
                       const StagedFolder& folder, const Progress& progress = {},
                       const RankFileChoice& choice = {});

}  // namespace etforge
