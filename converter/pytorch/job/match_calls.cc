// Members run a group's collectives in the same order, and likewise a pair's messages. Where they
// disagree, one of them recorded for longer, and its extra call is left unmatched.
#include <algorithm>
#include <deque>
#include <map>

#include "etforge/converter/pytorch/job/groups.h"
#include "etforge/converter/pytorch/job/message_channels.h"
#include "etforge/converter/pytorch/records/arguments.h"

namespace etforge::pytorch {
namespace {

using enum CollectiveKind;

// The size that all members agree on, which for some kinds is one member's shard.
std::optional<Bytes> common_size(const Call& call) {
  if (call.kind == kBarrier) return 0;
  return call.kind == kScatter ? call.output_bytes : call.input_bytes;
}

// Whether the call's members each have a share of one whole buffer.
bool has_shares(const Call& call) { return call.kind == kAllGather || call.kind == kReduceScatter; }

struct Meeting {
  std::vector<Part> parts;
  bool is_complete = false;
};

// Returns the whole buffer's size if the members' shares differ: their sum, or else a stated size.
std::optional<Bytes> uneven_size(const Meeting& meeting) {
  const Call& first = *meeting.parts[0].call;
  const auto differs = [&](const Part& part) {
    return part.call->is_uneven || (part.call->input_bytes && first.input_bytes &&
                                    part.call->input_bytes != first.input_bytes);
  };
  if (!has_shares(first) || std::ranges::none_of(meeting.parts, differs)) return std::nullopt;
  const auto [share, whole] = first.kind == kAllGather
                                  ? std::pair(&Call::input_bytes, &Call::output_bytes)
                                  : std::pair(&Call::output_bytes, &Call::input_bytes);
  std::optional<Bytes> sum = meeting.is_complete ? std::optional<Bytes>(0) : std::nullopt;
  for (const Part& part : meeting.parts)
    sum = sum && part.call->*share ? std::optional(capped_sum(*sum, *(part.call->*share)))
                                   : std::nullopt;
  return sum ? sum : first.*whole;
}

// Divides `total` bytes in proportion to `splits`, which count rows or elements.
std::vector<Bytes> sizes_from_splits(const std::vector<std::int64_t>& splits, Bytes total,
                                     std::size_t members) {
  std::vector<Bytes> sizes(members, total / members);
  Total sum = 0;
  for (const std::int64_t split : splits) sum += std::max<std::int64_t>(split, 0);
  for (std::size_t i = 0; i < members && splits.size() == members && sum > 0; ++i)
    sizes[i] = static_cast<Bytes>(Total{total} * std::max<std::int64_t>(splits[i], 0) / sum);
  return sizes;
}

class CallMatcher {
 public:
  explicit CallMatcher(Job& job) : job_(job) {}

  void run() {
    std::vector<std::map<Rank, Queue>> by_group(job_.groups.size());
    for (Run& run : job_.runs) {
      for (Call& call : run.calls) {
        call.done = call.span.end;
        if (call.is_collective()) by_group[call.group][run.rank].push_back({&run, &call});
      }
    }
    for (Index group = 0; group < by_group.size(); ++group)
      meet(job_.groups[group].members, by_group[group]);
    for (MessageChannel& channel : find_message_channels(job_))
      meet({channel.sender, channel.receiver}, channel.queues);
    align_clocks();
    for (const Meeting& meeting : meetings_) {
      settle_size(meeting);
      settle_time(meeting);
    }
    for (Run& run : job_.runs)
      run.statistics[Count::kUnmatchedCalls] +=
          std::ranges::count(run.calls, false, &Call::is_matched);
  }

 private:
  // Drops calls made before all members were recording. Sequence numbers show those, unless
  // messages use them too.
  static void drop_early_calls(std::map<Rank, Queue>& queues) {
    std::int64_t latest = 0;
    for (const auto& [rank, queue] : queues) {
      if (queue.empty() || !queue[0].call->sequence ||
          !std::ranges::all_of(queue[0].run->calls, &Call::is_collective))
        return;
      latest = std::max(latest, *queue[0].call->sequence);
    }
    const auto is_latest = [&](const Part& part) { return part.call->sequence == latest; };
    if (!std::ranges::all_of(queues, [&](const auto& entry) {
          return std::ranges::any_of(entry.second, is_latest);
        }))
      return;
    for (auto& [rank, queue] : queues)
      queue.erase(queue.begin(), std::ranges::find_if(queue, is_latest));
  }

  void meet(const std::vector<Rank>& members, std::map<Rank, Queue>& queues) {
    for (const Rank member : members) {
      if (job_.run_of[member] != kNone) queues[member];
    }
    drop_early_calls(queues);
    while (!queues.empty()) {
      Meeting meeting{.is_complete = queues.size() == members.size()};
      for (const auto& [rank, queue] : queues) {
        if (queue.empty()) return;
        meeting.parts.push_back(queue[0]);
      }
      const auto sized = std::ranges::max(
          meeting.parts, {}, [](const Part& part) { return common_size(*part.call).has_value(); });
      const auto agrees = [&](const Part& part) {
        return part.call == sized.call || can_meet(*sized.call, *part.call);
      };
      if (!std::ranges::all_of(meeting.parts, agrees)) {
        const auto surplus = [&](const Part& part) {
          return std::pair(-std::ssize(queues[part.run->rank]), part.span().end);
        };
        queues[std::ranges::min(meeting.parts, {}, surplus).run->rank].pop_front();
        continue;
      }
      for (auto& [rank, queue] : queues) queue.pop_front();
      meetings_.push_back(std::move(meeting));
    }
  }

  // No member of an all-reduce can end before another starts. If that often appears to happen, the
  // clocks differ, so shift them by the median difference between the members' ends.
  void align_clocks() {
    std::vector<std::vector<std::pair<Part, Part>>> pairs(job_.runs.size());
    for (const Meeting& meeting : meetings_) {
      const Call& first = *meeting.parts[0].call;
      const bool needs_all = first.kind == kAllReduce || first.kind == kAllGather ||
                             first.kind == kReduceScatter || first.kind == kBarrier;
      if (!first.is_collective() || !needs_all || !meeting.parts[0].is_measured()) continue;
      for (const Part& part : std::span(meeting.parts).subspan(1)) {
        if (part.is_measured())
          pairs[job_.run_of[part.run->rank]].emplace_back(part, meeting.parts[0]);
      }
    }
    const Run& first = job_.runs[0];
    for (Index i = 1; i < job_.runs.size(); ++i) {
      Run& run = job_.runs[i];
      std::vector<Nanoseconds> leads;
      std::size_t impossible = 0;
      for (const auto& [own, other] : pairs[i]) {
        leads.push_back(own.span().end - other.span().end);
        impossible += own.span().end + kTolerance < other.span().start ||
                              other.span().end + kTolerance < own.span().start
                          ? 1
                          : 0;
      }
      const Nanoseconds lead = run.start + run.clock - (first.start + first.clock);
      const bool is_elsewhere =
          leads.empty() && (lead > 2 * first.length() || -lead > 2 * run.length());
      if (4 * impossible <= leads.size() && !is_elsewhere && run.is_timed() && first.is_timed())
        continue;
      std::ranges::sort(leads);
      run.clock -= leads.empty() ? lead : leads[leads.size() / 2];
      if (run.is_timed() && first.is_timed()) ++run.statistics[Count::kShiftedClocks];
    }
  }

  void settle_size(const Meeting& meeting) const {
    std::optional<Bytes> size;
    std::optional<std::int64_t> root;
    for (const Part& part : meeting.parts) {
      if (!size) size = common_size(*part.call);
      if (!root) root = part.call->partner;
    }
    const Call& first = *meeting.parts[0].call;
    const std::vector<Rank>& members = job_.groups[first.group].members;
    const bool is_shard =
        first.kind == kAllGather || first.kind == kGather || first.kind == kScatter;
    const Bytes bytes = uneven_size(meeting).value_or(
        capped_product(size.value_or(0), is_shard ? members.size() : 1));
    for (const Part& part : meeting.parts) {
      Call& call = *part.call;
      call.is_matched = true;
      call.is_size_unknown = !size;
      call.bytes = bytes;
      if (call.is_collective())
        call.partner = root >= 0 && std::cmp_less(*root, members.size()) ? *root : 0;
      ++part.run->statistics[meeting.is_complete ? Count::kCalls : Count::kCallsWithoutPartner];
      if (!size) part.run->statistics.lose_size(call.size_loss);
    }
    if (first.kind == kAllToAll) settle_splits(meeting, members);
  }

  // Works out an all-to-all's splits. Where two members disagree, the sender's size wins.
  static void settle_splits(const Meeting& meeting, const std::vector<Rank>& members) {
    const Bytes first_bytes = meeting.parts[0].call->bytes;
    const auto is_even = [&](const Part& part) {
      const Call& call = *part.call;
      const auto has_steps = [](const std::vector<std::int64_t>& splits) {
        return std::ranges::adjacent_find(splits, std::not_equal_to()) != splits.end();
      };
      return call.input_bytes.value_or(first_bytes) == first_bytes &&
             call.output_bytes.value_or(first_bytes) == first_bytes &&
             !has_steps(call.input_splits) && !has_steps(call.output_splits);
    };
    for (const Part& part : meeting.parts) {
      if (part.call->has_cut_splits && part.call->input_splits.empty())
        ++part.run->statistics[Count::kGuessedSplits];
    }
    if (std::ranges::all_of(meeting.parts, is_even)) return;
    std::vector<std::size_t> places;
    for (const Part& part : meeting.parts) {
      Call& call = *part.call;
      call.bytes = call.input_bytes.value_or(first_bytes);
      call.send_sizes = sizes_from_splits(call.input_splits, call.bytes, members.size());
      call.recv_sizes = sizes_from_splits(call.output_splits,
                                          call.output_bytes.value_or(call.bytes), members.size());
      places.push_back(std::ranges::find(members, part.run->rank) - members.begin());
    }
    for (std::size_t to = 0; to < places.size(); ++to) {
      for (std::size_t from = 0; from < places.size(); ++from)
        meeting.parts[to].call->recv_sizes[places[from]] =
            meeting.parts[from].call->send_sizes[places[to]];
    }
  }

  // Returns a member's time in a call. Collectives that share a kernel split its time by size. One
  // that Gloo overlapped with the previous call on its group counts from that call's end.
  Nanoseconds own_time(const Part& part) {
    const Call& call = *part.call;
    if (!call.is_collective()) return call.span.length();
    Nanoseconds& free_since =
        free_since_.try_emplace({part.run->rank, call.group}, INT64_MIN).first->second;
    const std::vector<Index>& batch = part.run->activities[call.activity].calls;
    Total all = 0;
    for (const Index other : batch) all += part.run->calls[other].input_bytes.value_or(0) + 1;
    const Nanoseconds start =
        batch.size() > 1 ? call.span.start : std::clamp(free_since, call.span.start, call.span.end);
    free_since = std::max(free_since, call.span.end);
    const Total weighted =
        static_cast<Total>(call.span.end - start) * (call.input_bytes.value_or(0) + 1);
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the batch holds this call.
    return static_cast<Nanoseconds>(weighted / all);
  }

  // Corrects `time` for a late wait(). Only a side that really blocked shows when the message
  // arrived. If neither did, the time is unknown, and the result is 0.
  static Nanoseconds without_late_ends(const Meeting& meeting, Nanoseconds last_start,
                                       Nanoseconds time) {
    const auto ends_late = [](const Part& part) { return part.call->ends_late; };
    if (std::ranges::none_of(meeting.parts, ends_late)) return time;
    const auto waited = std::ranges::find_if_not(meeting.parts, ends_late);
    if (waited == meeting.parts.end()) {
      ++meeting.parts[0].run->statistics[Count::kGuessedTransfers];
      return 0;
    }
    const Nanoseconds arrival = waited->span().end - last_start;
    return waited->is_measured() && arrival > 0 ? std::min(time, arrival) : time;
  }

  // The last member to arrive waited for nobody, so the shortest time is the transfer time.
  void settle_time(const Meeting& meeting) {
    Nanoseconds shortest = INT64_MAX;
    Nanoseconds last_start = INT64_MIN;
    for (const Part& part : meeting.parts) {
      if (!part.is_measured()) continue;
      part.call->transfer = std::max<Nanoseconds>(own_time(part), 1);
      shortest = std::min(shortest, part.call->transfer);
      last_start = std::max(last_start, part.span().start);
    }
    if (shortest == INT64_MAX) return;
    if (meeting.is_complete) shortest = without_late_ends(meeting, last_start, shortest);
    for (const Part& part : meeting.parts) {
      Call& call = *part.call;
      if (meeting.is_complete || !part.is_measured()) call.transfer = shortest;
      // A Gloo worker may be rescheduled long after the data has arrived.
      if (meeting.is_complete && call.is_gloo)
        call.done = std::min(call.done, last_start - part.run->clock + shortest);
    }
  }

  Job& job_;
  std::vector<Meeting> meetings_;
  std::map<std::pair<Rank, Index>, Nanoseconds> free_since_;  // By rank and group.
};

}  // namespace

bool can_meet(const Call& a, const Call& b) {
  const auto agree = [](const auto& x, const auto& y) { return !x || !y || x == y; };
  if (!a.type || !b.type || a.is_collective() != b.is_collective()) return false;
  if (!a.is_collective())
    return a.type != b.type && tag_of(a) == tag_of(b) && agree(a.input_bytes, b.input_bytes);
  const bool may_differ =
      a.kind == kAllToAll || (has_shares(a) && (a.is_uneven || b.is_uneven)) ||
      (a.kind == kAllGather && a.output_bytes && a.output_bytes == b.output_bytes);
  return a.kind == b.kind && agree(a.partner, b.partner) &&
         (may_differ || agree(common_size(a), common_size(b)));
}

void match_calls(Job& job) { CallMatcher(job).run(); }

}  // namespace etforge::pytorch
