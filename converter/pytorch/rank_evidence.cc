#include "etforge/converter/pytorch/rank_evidence.h"

#include <algorithm>

#include "etforge/converter/pytorch/job/groups.h"
#include "etforge/converter/pytorch/passes/call_facts.h"

namespace etforge::pytorch {
namespace {

constexpr std::string_view kWorldDescription = "default_pg";

// Restricts the possible ranks to `ranks`, unless that contradicts what is already known.
void narrow(RankEvidence& evidence, const std::vector<std::int64_t>& ranks) {
  std::set<std::uint64_t> kept;
  for (const std::int64_t rank : ranks) {
    if (rank >= 0 && evidence.allows(rank)) kept.insert(rank);
  }
  if (!kept.empty()) evidence.possible = std::move(kept);
}

void learn_from_call(const Call& call, const std::vector<ListedGroup>& groups,
                     RankEvidence& evidence) {
  const auto listed = std::ranges::find_if(groups, [&](const ListedGroup& group) {
    return call.group_name.empty() ? call.group_handle != 0 && group.handle == call.group_handle
                                   : group.name == call.group_name;
  });
  const bool is_world = call.group_description == kWorldDescription ||
                        (listed != groups.end() && listed->members.empty());
  if (is_world && call.group_size && !evidence.world) evidence.world = *call.group_size;
  const std::vector<std::int64_t>& members =
      listed == groups.end() ? call.members : listed->members;
  if (!(call.own_index >= 0)) {
    if (call.group_size == std::ssize(members)) narrow(evidence, members);
  } else if (is_world) {
    narrow(evidence, {*call.own_index});
  } else if (*call.own_index < std::ssize(members)) {
    narrow(evidence, {members[*call.own_index]});
  } else if (listed == groups.end() && members.size() == 2 && members[0] >= 0 &&
             members[1] > members[0]) {
    narrow(evidence, {static_cast<std::int64_t>(capped_sum(
                         members[0], capped_product(*call.own_index, members[1] - members[0])))});
  }
}

}  // namespace

RankEvidence find_rank_evidence(const RecordedFile& file) {
  // The first few calls are enough, since later ones repeat the same facts.
  constexpr std::size_t kMostRecords = 64;
  RankEvidence evidence;
  Run run;
  (file.has_events ? run.device : run.host) = &file;
  std::vector<const Record*> records;
  const auto note = [&](const Record& record) {
    const Role role = record.meaning.role;
    evidence.communicates =
        evidence.communicates || role == Role::kCall || role == Role::kCallRecord;
    if (role == Role::kCallRecord && records.size() < kMostRecords) records.push_back(&record);
  };
  for (const Batch& batch : file.batches) {
    if (!batch.has_calls_or_groups) continue;
    for (const HostNode& node : batch.nodes) {
      if (node.meaning.role == Role::kGroupTable) run.group_tables.push_back(&node);
      note(node);
    }
    std::ranges::for_each(batch.events, note);
  }
  const std::vector<ListedGroup> groups = listed_groups(run);
  for (const ListedGroup& group : groups) {
    if (group.size > 0 && (group.members.empty() || group.description == kWorldDescription))
      evidence.world = *group.size;
  }
  for (const Record* record : records) {
    Call call;
    learn_from_record(Arguments(*record), call);
    if (call.is_collective()) learn_from_call(call, groups, evidence);
  }
  // A rank lists only the groups that it is in.
  for (const ListedGroup& group : groups) {
    if (group.size.value_or(std::ssize(group.members)) == std::ssize(group.members))
      narrow(evidence, group.members);
  }
  if (evidence.world == 1) narrow(evidence, {0});
  return evidence;
}

}  // namespace etforge::pytorch
