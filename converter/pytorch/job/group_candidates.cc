#include "etforge/converter/pytorch/job/group_candidates.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace etforge::pytorch {
namespace {

// Extends the list `first` to `size` ranks with its stride. Empty if it has no constant stride.
std::vector<Rank> continue_members(const std::vector<std::int64_t>& first, std::int64_t size,
                                   Rank num_npus) {
  if (first.empty() || size < 1 || size > num_npus) return {};
  const bool is_whole = std::cmp_greater_equal(first.size(), size);
  if (!is_whole && first.size() < 2) return {};
  std::vector<Rank> members;
  for (std::int64_t i = 0; i < size; ++i) {
    const bool is_listed = std::cmp_less(i, first.size());
    const std::int64_t regular =
        i < 2 ? first[i] : 2 * std::int64_t{members[i - 1]} - members[i - 2];
    const std::int64_t rank = is_listed ? first[i] : regular;
    if (rank < 0 || rank >= num_npus || (!is_whole && rank != regular)) return {};
    members.push_back(static_cast<Rank>(rank));
  }
  std::vector<Rank> sorted = members;
  std::ranges::sort(sorted);
  return std::ranges::adjacent_find(sorted) == sorted.end() ? members : std::vector<Rank>();
}

}  // namespace

bool has_backend(const ListedGroup& group, bool is_gloo) {
  const auto has = [&](std::string_view name) { return holds_text(group.backends, name); };
  if (group.backends.empty() || has(is_gloo ? "gloo" : "ccl")) return true;
  // Back ends such as MPI serve the host and the device alike.
  return (!has("gloo") && !has("ccl")) || (is_gloo && has("cpu:ccl"));
}

GroupCandidates::GroupCandidates(const Job& job) : job_(job) {
  Members all(job.num_npus());
  std::iota(all.begin(), all.end(), 0);
  world_ = intern(std::move(all));
  for (const Run& run : job.runs) {
    for (const ListedGroup& group : listed_.emplace_back(listed_groups(run)))
      users_[group.name].insert(run.rank);
    for (const Call& call : run.calls) users_[call.group_name].insert(run.rank);
  }
}

const Members* GroupCandidates::intern(Members members) {
  return members.empty() ? nullptr : &*lists_.insert(std::move(members)).first;
}

const Members* GroupCandidates::members_of(const std::string& name,
                                           const std::vector<std::int64_t>& first,
                                           std::optional<std::int64_t> size) {
  if (size == job_.num_npus() && std::cmp_less(first.size(), *size)) return world_;
  if (const Members* members =
          intern(continue_members(first, size.value_or(first.size()), job_.num_npus())))
    return members;
  const std::set<Rank>& users = users_[name];
  const bool are_all =
      size > 0 ? std::cmp_equal(users.size(), *size) : job_.runs.size() == job_.num_npus();
  return !name.empty() && are_all ? intern({users.begin(), users.end()}) : nullptr;
}

bool GroupCandidates::fits(Index run, const Call& call, const Members& members) const {
  const auto own = std::ranges::find(members, job_.runs[run].rank);
  const auto size = static_cast<std::int64_t>(members.size());
  return own != members.end() && call.group_size.value_or(size) == size &&
         call.own_index.value_or(own - members.begin()) == own - members.begin() &&
         call.partner.value_or(0) < size;
}

std::vector<Candidate> GroupCandidates::of(Index run, const Call& call) {
  std::vector<Candidate> fitting = fitting_groups(run, call);
  if (!call.is_library || !call.group_name.empty()) return fitting;
  // A library has its own communicator, so keep a group's members but not its name.
  std::vector<Candidate> distinct;
  for (const Candidate& candidate : fitting) {
    if (std::ranges::count(distinct, candidate.members, &Candidate::members) == 0)
      distinct.push_back({candidate.members, "", candidate.description});
  }
  return distinct;
}

std::vector<Candidate> GroupCandidates::fitting_groups(Index run, const Call& call) {
  const Rank rank = job_.runs[run].rank;
  std::vector<Candidate> found;
  for (const ListedGroup& group : listed_[run]) {
    const bool is_named = call.group_name.empty()
                              ? call.group_handle != 0 && group.handle == call.group_handle
                              : group.name == call.group_name;
    if (!is_named && !call.group_name.empty()) continue;
    const std::optional<std::int64_t> size =
        is_named && group.size == kUnknown ? call.group_size : group.size;
    const Members* members = group.members.empty() && group.size != kUnknown
                                 ? world_
                                 : members_of(group.name, group.members, size);
    if (!members || std::ranges::count(*members, rank) == 0) continue;
    if (is_named) return {{members, group.name, group.description}};
    // A call on a group of one launches no transfer.
    const bool is_launched = job_.runs[run].activities[call.activity].stream != kNone;
    if (has_backend(group, call.is_gloo) && fits(run, call, *members) &&
        (members->size() > 1 || !is_launched))
      found.push_back({members, group.name, group.description});
  }
  const Members* said = call.group_size == 1
                            ? intern({rank})
                            : members_of(call.group_name, call.members, call.group_size);
  if (said && std::ranges::count(*said, rank) > 0) {
    std::erase_if(found, [&](const Candidate& candidate) { return candidate.members != said; });
    return {found.empty() ? Candidate{said, call.group_name, call.group_description} : found[0]};
  }
  const auto is_unlikely = [&](const Candidate& candidate) {
    return call.likely_group_size != std::ssize(*candidate.members);
  };
  // A serving stack's own groups are not among those that PyTorch lists.
  if (found.empty() || (call.likely_group_size && std::ranges::all_of(found, is_unlikely))) {
    std::vector<Candidate> regular = regular_groups(run, call);
    if (found.empty() || !std::ranges::all_of(regular, is_unlikely)) found = std::move(regular);
  }
  if (!std::ranges::all_of(found, is_unlikely)) std::erase_if(found, is_unlikely);
  if (found.empty()) found.push_back({world_, call.group_name});
  return found;
}

// Returns the evenly strided groups that a mesh could have, of the call's size if that is known.
std::vector<Candidate> GroupCandidates::regular_groups(Index run, const Call& call) {
  constexpr Rank kMostUnsized = 64;
  const Rank count = job_.num_npus();
  std::vector<Candidate> found;
  for (Rank size = count; size > 1; --size) {
    const bool is_possible = call.group_size
                                 ? size == call.group_size
                                 : size == count || size == call.likely_group_size ||
                                       (job_.runs.size() == count && size <= kMostUnsized);
    for (Rank stride = 1; is_possible && stride <= count / size; ++stride) {
      if (count % (stride * size) != 0) continue;
      const Members* members = intern(Group(Axis(stride, size)).members(job_.runs[run].rank));
      if (fits(run, call, *members))
        found.push_back({members, call.group_name, call.group_description});
    }
  }
  return found;
}

}  // namespace etforge::pytorch
