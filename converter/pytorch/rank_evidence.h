// What can be inferred about the rank of a file that does not state it.
//
// A device trace's rank is in its `distributedInfo`, and a host trace goes with the device trace of
// its process. Failing that, the file's groups and calls say which ranks it can be. Its name
// chooses among those: the number that follows `rank` or `worker`, or the first that tells the
// files apart, or else their folders. Ranks that had to be guessed, and a pair from two processes,
// get a warning.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "etforge/converter/pytorch/records/records.h"

namespace etforge::pytorch {

struct RankEvidence {
  std::optional<std::uint64_t> world;               // The job's size.
  std::optional<std::set<std::uint64_t>> possible;  // Never empty. Absent means any rank.
  bool communicates = false;                        // It calls c10d.

  bool allows(std::uint64_t rank) const {
    return rank < world.value_or(UINT64_MAX) && (!possible || possible->contains(rank));
  }
};

// Uses the file's table of groups, and the rank's index in the groups of its calls.
RankEvidence find_rank_evidence(const RecordedFile& file);

}  // namespace etforge::pytorch
