// The process groups of a job, and the one that each call runs on.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etforge/converter/pytorch/passes/run.h"
#include "etforge/trace/trace_set.h"

namespace etforge::pytorch {

// An entry of a rank's own table of groups.
struct ListedGroup {
  std::string name;
  std::string description;
  std::string backends;
  std::int64_t handle = 0;
  std::optional<std::int64_t> size;
  std::vector<std::int64_t> members;  // Empty means all ranks. It may be truncated.
};

// Reads the groups from the host trace's process_group:init nodes and the device trace's pg_config.
std::vector<ListedGroup> listed_groups(const Run& run);

// Returns the smallest job size that covers every rank that the recordings mention.
std::uint64_t count_ranks(std::span<const Run> runs);

struct Job {
  std::vector<Run> runs;      // By rising rank.
  std::vector<Index> run_of;  // By rank; kNone if it was not recorded.
  std::vector<NamedGroup> groups;
  std::vector<std::string> descriptions;  // By group.

  Rank num_npus() const { return static_cast<Rank>(run_of.size()); }
};

// Whether two members' calls can be the same collective.
bool can_meet(const Call& a, const Call& b);

// Gives each call its group, and each message its global peer.
void assign_groups(Job& job);

// Matches the members of each call, aligns the ranks' clocks, and works out each call's size and
// transfer time.
void match_calls(Job& job);

}  // namespace etforge::pytorch
