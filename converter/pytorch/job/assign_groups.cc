// Most calls name their group. For those that do not (Gloo's, and NCCL's before 2024), each group
// that fits the call is tried against the other ranks: its members must make a matching call at the
// same time.
#include <algorithm>
#include <map>
#include <set>

#include "etforge/converter/pytorch/job/group_candidates.h"
#include "etforge/converter/pytorch/job/groups.h"

namespace etforge::pytorch {
namespace {

// What ties a rank's calls to one group: {group name, handle, pool of Gloo worker threads}.
using Channel = std::tuple<std::string, std::int64_t, std::int64_t>;

struct RankGroups {
  std::map<Channel, Index> bound;
  std::map<std::int64_t, std::int64_t> pool_of;  // By worker thread: the first worker of its pool.
  std::map<const Members*, Index> latest;  // The latest collective assigned to each member list.
  Index first_open = 0;
};

class GroupAssigner {
 public:
  explicit GroupAssigner(Job& job) : job_(job), candidates_(job), ranks_(job.runs.size()) {
    for (Index i = 0; i < job.runs.size(); ++i) find_pools(i);
  }

  void run() {
    std::vector<std::tuple<Nanoseconds, Index, Index>> order;
    for (Index run = 0; run < job_.runs.size(); ++run) {
      for (Index call = 0; call < job_.runs[run].calls.size(); ++call)
        order.emplace_back(span_of(run, call).start, run, call);
    }
    std::ranges::sort(order);
    // Assign calls that state their group first, since they show which threads serve which group.
    for (const auto& [time, run, call] : order) assign_if_said(run, call_at(run, call));
    for (const auto& [time, run, call] : order) assign_with_partners(run, call);
    settle_names();
  }

 private:
  Call& call_at(Index run, Index call) const { return job_.runs[run].calls[call]; }

  Span span_of(Index run, Index call) const {
    const Span span = call_at(run, call).span;
    return {span.start + job_.runs[run].clock, span.end + job_.runs[run].clock};
  }

  void find_pools(Index index) {
    const Run& run = job_.runs[index];
    RankGroups& own = ranks_[index];
    for (const Call& call : run.calls) {
      const Event* label = run.activities[call.activity].event;
      if (call.is_gloo && label && label->lane != run.threads[run.operators[call.op].thread].lane)
        own.pool_of[label->lane.second];
    }
    // A group starts its two workers one after the other.
    const std::int64_t* before = nullptr;
    for (auto& [worker, pool] : own.pool_of) {
      pool = before && *before + 1 == worker ? *before : worker;
      before = &pool;
    }
  }

  std::optional<Channel> channel_of(Index run, const Call& call) const {
    if (!call.group_name.empty() || call.group_handle != 0)
      return Channel(call.group_name, call.group_name.empty() ? call.group_handle : 0, 0);
    const Event* label = job_.runs[run].activities[call.activity].event;
    const auto pool = call.is_gloo && label ? ranks_[run].pool_of.find(label->lane.second)
                                            : ranks_[run].pool_of.end();
    return pool == ranks_[run].pool_of.end() ? std::nullopt
                                             : std::optional(Channel("", 0, pool->second));
  }

  Index bound_group(Index run, const Call& call) const {
    const std::optional<Channel> channel = channel_of(run, call);
    const auto found = channel ? ranks_[run].bound.find(*channel) : ranks_[run].bound.end();
    return found == ranks_[run].bound.end() ? kNone : found->second;
  }

  struct Trial {
    std::uint64_t cost = 0;
    std::vector<std::pair<Index, Index>> calls;  // {run, call}
    Nanoseconds spread = 0;                      // How far the partners' ends are from this call's.
  };

  static constexpr std::uint64_t kNoPartner = 1U << 30U;
  static constexpr std::uint64_t kOtherGroupsThread = 1U << 20U;
  static constexpr std::uint64_t kNotAtOnce = 1U << 10U;
  static constexpr std::uint64_t kHasOtherThreads = 1;

  // Whether the call's worker pool cannot be the candidate's. Thread ids rise in group order.
  bool is_out_of_order(Index run, const Call& call, const Candidate& candidate) const {
    const std::optional<Channel> channel = channel_of(run, call);
    if (!call.is_gloo || !channel || candidate.name.empty()) return false;
    std::size_t groups = 0;
    std::optional<std::size_t> place;
    for (const ListedGroup& group : candidates_.listed(run)) {
      if (group.name == candidate.name) place = groups;
      groups += has_backend(group, true) ? 1 : 0;
    }
    std::size_t pools = 0;
    std::size_t before = 0;
    for (const auto& [worker, pool] : ranks_[run].pool_of) {
      pools += worker == pool ? 1 : 0;
      before += worker == pool && pool < std::get<2>(*channel) ? 1 : 0;
    }
    return place && pools <= groups && (before > *place || pools - before > groups - *place);
  }

  std::uint64_t channel_cost(Index run, const Call& call, const Candidate& candidate) const {
    const auto is_it = [&](Index group) {
      return members_by_group_[group] == candidate.members &&
             (candidate.name.empty() || job_.groups[group].name == candidate.name);
    };
    if (const Index group = bound_group(run, call); group != kNone)
      return is_it(group) ? 0 : kOtherGroupsThread;
    const auto serves_it = [&](const auto& entry) { return is_it(entry.second); };
    const bool is_served =
        channel_of(run, call) && std::ranges::any_of(ranks_[run].bound, serves_it);
    return is_served || is_out_of_order(run, call, candidate) ? kHasOtherThreads : 0;
  }

  // Adds the call of rank `member` that best matches call `index` to the trial.
  void try_member(Index run, Index index, const Candidate& candidate, Rank member, Trial& trial) {
    constexpr Index kFarthest = 256;
    const Call& call = call_at(run, index);
    const Index other_run = job_.run_of[member];
    if (other_run == kNone || other_run == run) return;
    const std::vector<Call>& calls = job_.runs[other_run].calls;
    Index& first = ranks_[other_run].first_open;
    while (first < calls.size() && (calls[first].group != kNone || !calls[first].type)) ++first;
    const Index latest = ranks_[other_run].latest[candidate.members];
    const bool is_earlier = index < ranks_[run].latest[candidate.members];
    std::pair<std::uint64_t, Index> best{kNoPartner, kNone};
    for (Index i = first; i < calls.size() && i - first < kFarthest && best.first > 0; ++i) {
      const Call& other = calls[i];
      if (other.group != kNone || !can_meet(call, other) ||
          !candidates_.fits(other_run, other, *candidate.members))
        continue;
      if (!call.is_collective() && other.partner >= 0 &&
          (*candidate.members)[*other.partner] != job_.runs[run].rank)
        continue;
      const Span ours = span_of(run, index);
      const Span theirs = span_of(other_run, i);
      // A root or a sender may finish before the others arrive, so it need not overlap them.
      const bool is_apart = job_.runs[run].is_timed() && job_.runs[other_run].is_timed() &&
                            !call.partner && (ours.end < theirs.start || theirs.end < ours.start);
      // Members run a group's collectives in one order, which is all that a host trace shows.
      const bool crosses = call.is_collective() && is_earlier != (i < latest);
      const std::uint64_t misfit = is_apart || crosses ? kNotAtOnce : 0;
      best = std::min(best, {channel_cost(other_run, other, candidate) + misfit, i});
    }
    trial.cost = std::max(trial.cost, best.first);
    if (best.second == kNone) return;
    trial.calls.emplace_back(other_run, best.second);
    trial.spread = std::max(
        trial.spread, std::abs(span_of(other_run, best.second).end - span_of(run, index).end));
  }

  Trial try_group(Index run, Index index, const Candidate& candidate) {
    const Call& call = call_at(run, index);
    Trial trial{channel_cost(run, call, candidate), {{run, index}}};
    if (call.is_collective()) {
      for (const Rank member : *candidate.members) try_member(run, index, candidate, member, trial);
    } else if (call.partner >= 0 && std::cmp_less(*call.partner, candidate.members->size())) {
      const Rank peer = (*candidate.members)[*call.partner];
      if (peer == job_.runs[run].rank) trial.cost = kNoPartner;
      try_member(run, index, candidate, peer, trial);
    }
    return trial;
  }

  // Returns the group that the call's name or handle is bound to. Worker pools are only a guess.
  Index tied_group(Index run, const Call& call) const {
    return call.group_name.empty() && call.group_handle == 0 ? kNone : bound_group(run, call);
  }

  // Assigns a call that states its group. Any other call stays unassigned even if its rank has only
  // one group, because partners with several groups must still find it.
  void assign_if_said(Index run, Call& call) {
    if (!call.type) return;
    Index group = tied_group(run, call);
    if (group == kNone) {
      const std::vector<Candidate> choices = candidates_.of(run, call);
      if (choices.size() > 1) {
        ++job_.runs[run].statistics[Count::kGuessedGroups];
        return;
      }
      group = bind(choices[0], run, call);
    }
    if (!call.group_name.empty() || !call.members.empty()) put_on(group, run, call);
  }

  void assign_with_partners(Index run, Index index) {
    const Call& call = call_at(run, index);
    if (call.group != kNone || !call.type) return;
    const Index tied = tied_group(run, call);
    std::vector<Candidate> choices;
    if (tied == kNone) {
      choices = candidates_.of(run, call);
    } else {
      choices.push_back({members_by_group_[tied], job_.groups[tied].name});
    }
    // A subgroup's calls end closer together than the whole's, so `spread` only breaks ties.
    const auto merit = [](const Trial& trial, const Candidate& candidate) {
      return std::tuple(trial.cost, -std::ssize(*candidate.members), trial.spread);
    };
    std::optional<std::pair<Trial, const Candidate*>> best;
    for (const Candidate& candidate : choices) {
      Trial trial = try_group(run, index, candidate);
      if (!best || merit(trial, candidate) < merit(best->first, *best->second))
        best.emplace(std::move(trial), &candidate);
    }
    auto& [trial, candidate] = *best;
    // A call that only this rank recorded must not take another group's calls with it.
    if (choices.size() == 1 && trial.cost >= kOtherGroupsThread) trial.calls.resize(1);
    for (const auto& [member_run, member_index] : trial.calls) {
      Call& member = call_at(member_run, member_index);
      put_on(bind(*candidate, member_run, member), member_run, member);
      if (member.is_collective()) ranks_[member_run].latest[candidate->members] = member_index;
    }
  }

  // Returns the candidate's group, adding it if it is new, and binds the call's channel to it.
  Index bind(const Candidate& candidate, Index run, const Call& call) {
    if (const Index tied = tied_group(run, call); tied != kNone) return tied;
    // Two handles are two communicators, even with the same members.
    std::size_t copy = 0;
    for (const auto& [channel, group] : ranks_[run].bound) {
      const std::int64_t handle = std::get<1>(channel);
      copy += candidate.name.empty() && handle != 0 && handle != call.group_handle &&
                      members_by_group_[group] == candidate.members
                  ? 1
                  : 0;
    }
    const auto [entry, is_new] =
        group_numbers_.try_emplace({candidate.name, candidate.members, copy}, job_.groups.size());
    if (is_new) {
      job_.groups.push_back({candidate.name, *candidate.members});
      job_.descriptions.push_back(candidate.description.empty() ? call.group_description
                                                                : candidate.description);
      members_by_group_.push_back(candidate.members);
    }
    if (const std::optional<Channel> channel = channel_of(run, call))
      ranks_[run].bound.emplace(*channel, entry->second);
    return entry->second;
  }

  void put_on(Index group, Index run, Call& call) const {
    call.group = group;
    const Members& members = *members_by_group_[group];
    if (call.is_collective()) return;
    if (const auto place = std::ranges::find(members, call.global_peer.value_or(kUnknown),
                                             [](Rank member) { return std::int64_t{member}; });
        place != members.end())
      call.partner = place - members.begin();
    if (!(call.partner >= 0) || *call.partner >= job_.num_npus()) return;
    call.peer = std::cmp_less(*call.partner, members.size()) ? members[*call.partner]
                                                             : static_cast<Rank>(*call.partner);
    if (call.peer == job_.runs[run].rank) call.peer.reset();
  }

  // Names must be unique in comm_group.json. Groups without one get the lowest free numbers.
  void settle_names() {
    std::set<std::string> taken;
    for (NamedGroup& group : job_.groups) {
      if (!taken.insert(group.name).second) group.name.clear();
    }
    std::map<const Members*, std::uint32_t> copies;
    std::uint64_t number = 0;
    for (Index i = 0; i < job_.groups.size(); ++i) {
      NamedGroup& group = job_.groups[i];
      while (group.name.empty()) {
        if (taken.insert(std::to_string(++number)).second) group.name = std::to_string(number);
      }
      group.communicator = copies[members_by_group_[i]]++;
      std::string& description = job_.descriptions[i];
      if (description.empty() || description == "undefined")
        description = group.members.size() == 1 ? "one rank" : "group " + group.name;
    }
  }

  Job& job_;
  GroupCandidates candidates_;
  std::vector<RankGroups> ranks_;  // By run.
  std::map<std::tuple<std::string, const Members*, std::size_t>, Index> group_numbers_;
  std::vector<const Members*> members_by_group_;
};

}  // namespace

void assign_groups(Job& job) { GroupAssigner(job).run(); }

}  // namespace etforge::pytorch
