// What a file that states no rank still says of it.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "etforge/converter/pytorch/records/records.h"

namespace etforge::pytorch {

struct RankEvidence {
  std::optional<std::uint64_t> world;               // The job's size.
  std::optional<std::set<std::uint64_t>> possible;  // Never empty; absent if any rank of it is.
  bool communicates = false;                        // It calls c10d.

  bool allows(std::uint64_t rank) const {
    return rank < world.value_or(UINT64_MAX) && (!possible || possible->contains(rank));
  }
};

// From its table of groups, and from its place in the groups of its calls.
RankEvidence find_rank_evidence(const RecordedFile& file);

}  // namespace etforge::pytorch
