#include "etforge/trace/set_writer.h"

#include <algorithm>
#include <atomic>

#include "etforge/base/parallel.h"
#include "etforge/trace/et_writer.h"
#include "etforge/trace/rank_files.h"

namespace etforge {

Total write_rank_files(const TraceSet& set, const GroupNames& names, std::string_view prefix,
                       const StagedFolder& folder, const Progress& progress) {
  // A batch encodes its graph once and patches it from then on.
  constexpr std::size_t kRanksInBatch = 128;
  const std::vector<std::vector<Rank>> classes = set.ranks_by_graph();
  std::vector<std::span<const Rank>> batches;
  for (const std::span<const Rank> ranks : classes) {
    for (std::size_t at = 0; at < ranks.size(); at += kRanksInBatch) {
      batches.push_back(ranks.subspan(at, std::min(kRanksInBatch, ranks.size() - at)));
    }
  }

  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<std::uint64_t> done = 0;
  parallel_for(batches.size(), [&](std::size_t i) {
    RankEncoder encoder(set.graph(batches[i][0]), set.lowered_from);
    std::vector<std::string> group_names;
    for (const Rank rank : batches[i]) {
      names.names_for(rank, group_names);
      const std::string_view content = encoder.encode(rank, group_names);
      folder.write(rank_file_name(prefix, rank), content);
      bytes += content.size();
      if (progress) progress(++done, set.num_npus());
    }
  });
  return bytes;
}

}  // namespace etforge
