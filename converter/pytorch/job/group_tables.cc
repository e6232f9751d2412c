#include <algorithm>
#include <map>

#include "etforge/converter/pytorch/job/groups.h"
#include "etforge/converter/pytorch/records/arguments.h"
#include "etforge/converter/pytorch/records/json_repair.h"

namespace etforge::pytorch {
namespace {

const Json& either(const Json& entry, std::string_view key, std::string_view other) {
  return entry[key].is_null() ? entry[other] : entry[key];
}

ListedGroup read_entry(const Json& entry) {
  ListedGroup group{.name = entry["pg_name"].text(),
                    .description = entry["pg_desc"].text(),
                    .backends = entry["backend_config"].text(),
                    .handle = integer_in(either(entry, "backend_id", "pg_id")).value_or(0),
                    .size = integer_in(either(entry, "group_size", "pg_size"))};
  const Json& ranks = entry["ranks"];
  if (ranks.kind() != Json::Kind::kObject) {
    group.members = list_in(ranks).numbers;
    return group;
  }
  // The oldest tables map each global rank to its index in the group.
  std::map<std::int64_t, std::int64_t> by_place;
  for (std::size_t i = 0; i < ranks.keys().size(); ++i)
    by_place[integer_in(ranks.items()[i]).value_or(0)] =
        integer_in(ranks.keys()[i]).value_or(kUnknown);
  for (const auto& [place, rank] : by_place) group.members.push_back(rank);
  return group;
}

}  // namespace

std::vector<ListedGroup> listed_groups(const Run& run) {
  std::vector<ListedGroup> groups;
  for (const HostNode* node : run.group_tables) {
    // PyTorch cuts a long string short, which leaves the last entry with only its first members.
    const std::string text = "{\"groups\":" + Arguments(*node)[0].text;
    const std::optional<Repaired> table = repair_object(text, true);
    if (!table) continue;
    const Json json = Json::parse(table->json, run.path());
    for (const Json& entry : json["groups"].items()) groups.push_back(read_entry(entry));
    const bool is_cut = !object_length(text + "}");
    if (is_cut && !groups.empty() && !groups.back().size) groups.back().size = kUnknown;
  }
  if (!run.device) return groups;
  for (const Json& entry : run.device->header["distributedInfo"]["pg_config"].items()) {
    ListedGroup group = read_entry(entry);
    const auto known = std::ranges::find(groups, group.name, &ListedGroup::name);
    if (known == groups.end())
      groups.push_back(std::move(group));
    else if (known->size == kUnknown)
      *known = std::move(group);
  }
  return groups;
}

std::uint64_t count_ranks(std::span<const Run> runs) {
  std::int64_t count = 1;
  for (const Run& run : runs) {
    count = std::max<std::int64_t>(count, std::int64_t{run.rank} + 1);
    const auto count_members = [&](std::optional<std::int64_t> size,
                                   const std::vector<std::int64_t>& members) {
      count = std::max(count, size.value_or(0));
      const std::size_t real = std::min<std::uint64_t>(members.size(), size.value_or(kUnknown));
      for (std::size_t i = 0; i < real; ++i)
        count = std::max(count - 1, std::min<std::int64_t>(members[i], INT32_MAX)) + 1;
    };
    if (run.device)
      count_members(integer_in(run.device->header["distributedInfo"]["world_size"]), {});
    for (const ListedGroup& group : listed_groups(run)) count_members(group.size, group.members);
    for (const Call& call : run.calls) {
      count_members(call.group_size, call.members);
      if (!call.is_collective())
        count_members({}, {call.global_peer.value_or(call.partner.value_or(0))});
      const auto is_rank = [](std::int64_t member) { return member >= 0 && member <= INT32_MAX; };
      if (call.members.size() == 2 && call.group_size > 2 && call.group_size <= INT32_MAX &&
          std::ranges::all_of(call.members, is_rank))
        count_members(
            {}, {call.members[0] + (*call.group_size - 1) * (call.members[1] - call.members[0])});
    }
  }
  return static_cast<std::uint64_t>(count);
}

}  // namespace etforge::pytorch
