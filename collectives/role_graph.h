// The expanded graph of the ranks that do the same in every call.
#pragma once

#include <vector>

#include "etforge/collectives/call_tags.h"
#include "etforge/collectives/expanded_sources.h"
#include "etforge/collectives/member_mapping.h"

namespace etforge {

// A set of ranks that get the same graph, represented by the first.
struct RankRole {
  Rank rank = 0;
  std::vector<MemberPosition> positions;  // By use.
  // By use, if it has uneven calls: the place in the group of each member of the schedule.
  std::vector<std::vector<Rank>> places;
};

// `uses` are those of the role's graph in the matched set. Adds to `extents` each call that became
// several nodes.
Graph expand_role(const Matching& matching, const GraphUses& uses, const CallTags& tags,
                  const RankRole& role, std::vector<CallExtent>& extents);

}  // namespace etforge
