#pragma once

#include <map>
#include <string_view>

#include "etforge/base/output/staged_folder.h"
#include "etforge/base/progress.h"
#include "etforge/trace/io/group_file.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

struct RankFileChoice {
  std::function<bool(Rank)> wants;  // All ranks, if empty.
  bool gzip = false;                // As <prefix>.<rank>.et.gz.
};

// The checksum of each rank's uncompressed file.
using RankChecksums = std::map<Rank, std::uint32_t>;

struct WrittenRanks {
  Total bytes = 0;
  RankChecksums checksums;
};

// Writes <prefix>.<rank>.et for each chosen rank, in parallel. Throws Error at once if the disk
// cannot hold them.
WrittenRanks write_rank_files(const TraceSet& set, const GroupNames& names, std::string_view prefix,
                              const StagedFolder& folder, const Progress& progress = {},
                              const RankFileChoice& choice = {});

// Returns the checksums that write_rank_files() would, without writing anything.
RankChecksums rank_checksums(const TraceSet& set, const GroupNames& names,
                             const std::function<bool(Rank)>& wants);

}  // namespace etforge
