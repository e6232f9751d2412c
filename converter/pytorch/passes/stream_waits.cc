// Finds the waits for GPU streams. Kineto records them only if asked for cuda_sync events.
// Otherwise the runtime calls show when a wait happened, and the times suggest what it was for. No
// edge is added that the recorded times contradict.
#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "etforge/converter/pytorch/passes/run.h"
#include "etforge/converter/pytorch/records/arguments.h"

namespace etforge::pytorch {
namespace {

using Activities = std::vector<Index>;

// Times in whole microseconds are rounded both ways.
constexpr Nanoseconds kRounding = 2 * kMicrosecond;
// How far after the end of a wait the GPU's clock may put the end of the awaited work.
constexpr Nanoseconds kClockSkew = 10 * kTolerance;

bool add_once(Activities& list, Index activity) {
  if (activity == kNone || std::ranges::count(list, activity) > 0) return false;
  list.push_back(activity);
  return true;
}

// Follows the cuda_sync events in the order of their correlation ids, which is that of the calls.
class RecordedWaits {
 public:
  explicit RecordedWaits(Run& run) : run_(run) {
    std::vector<std::tuple<std::int64_t, Index, const Event*>> order;
    for (Index i = 0; i < run.activities.size() && !run.syncs.empty(); ++i) {
      if (run.activities[i].stream != kNone)
        order.emplace_back(run.activities[i].event->correlation, i, nullptr);
    }
    for (Index i = 0; i < run.syncs.size(); ++i)
      order.emplace_back(run.syncs[i]->correlation, run.activities.size() + i, run.syncs[i]);
    std::ranges::sort(order);
    for (const auto& [correlation, activity, sync] : order) {
      if (sync)
        follow(*sync);
      else
        launch(activity, correlation);
    }
  }

  // What the runtime call with this id waited for; null if that was not recorded.
  const Activities* of_call(std::int64_t correlation) const {
    const auto found = by_call_.find(correlation);
    return found == by_call_.end() ? nullptr : &found->second;
  }

 private:
  // A stream's history: from each correlation id on, the activities that new work must follow.
  using History = std::vector<std::pair<std::int64_t, Activities>>;

  Activities frontier(Lane stream, std::int64_t correlation) {
    const History& history = streams_[stream];
    const auto after =
        std::ranges::lower_bound(history, correlation, {}, &History::value_type::first);
    return after == history.begin() ? Activities() : std::prev(after)->second;
  }

  void launch(Index index, std::int64_t correlation) {
    Activity& activity = run_.activities[index];
    History& history = streams_[run_.streams[activity.stream]];
    for (const Index other : history.empty() ? Activities() : history.back().second) {
      if (run_.activities[other].stream == activity.stream) continue;
      const bool is_possible =
          other < index && run_.activities[other].end <= activity.start + kClockSkew;
      if (is_possible) add_once(activity.after, other);
      ++run_.statistics[is_possible ? Count::kRecordedWaits : Count::kBackwardWaits];
    }
    history.emplace_back(correlation, Activities{index});
  }

  void follow(const Event& sync) {
    const Arguments arguments(sync);
    const Lane awaited{sync.lane.first, integer_in(arguments["wait_on_stream"]).value_or(kUnknown)};
    const std::int64_t record =
        integer_in(arguments["wait_on_cuda_event_record_corr_id"]).value_or(kUnknown);
    if (record > sync.correlation) ++run_.statistics[Count::kBackwardWaits];
    const bool knows_event =
        record >= 0 && record <= sync.correlation && streams_.contains(awaited);
    if (sync.name == "Stream Sync")
      by_call_[sync.correlation] = frontier(sync.lane, sync.correlation);
    if (sync.name == "Event Sync" && knows_event)
      by_call_[sync.correlation] = frontier(awaited, record);
    if (sync.name != "Stream Wait Event" || !knows_event) return;
    by_call_[sync.correlation];
    Activities both = frontier(sync.lane, sync.correlation);
    for (const Index other : frontier(awaited, record)) {
      // Only the latest of each stream matters, which keeps the list short.
      const auto same = std::ranges::find(both, run_.activities[other].stream,
                                          [&](Index i) { return run_.activities[i].stream; });
      if (same == both.end())
        both.push_back(other);
      else
        *same = std::max(*same, other);
    }
    streams_[sync.lane].emplace_back(sync.correlation, std::move(both));
  }

  Run& run_;
  std::map<Lane, History> streams_;
  std::unordered_map<std::int64_t, Activities> by_call_;
};

// Goes through the launches and waits in the host's order.
class WaitFinder {
 public:
  explicit WaitFinder(Run& run)
      : run_(run), recorded_(run), streams_(run.streams.size()), threads_(run.threads.size()) {}

  void run() {
    enum class Action : std::uint8_t { kLaunch, kAwaitCall, kRuntime };
    std::vector<std::tuple<Nanoseconds, Action, Index>> actions;
    for (Index i = 0; i < run_.activities.size(); ++i) {
      const Activity& activity = run_.activities[i];
      actions.emplace_back(activity.launch, Action::kLaunch, i);
    }
    for (Index i = 0; i < run_.calls.size(); ++i) {
      const Call& call = run_.calls[i];
      if (call.wait_op != kNone && !call.is_gloo)
        actions.emplace_back(run_.operators[call.wait_op].start, Action::kAwaitCall, i);
    }
    for (Index i = 0; i < run_.runtime.size(); ++i) {
      if (run_.runtime[i].kind != RuntimeKind::kOther)
        actions.emplace_back(run_.runtime[i].start, Action::kRuntime, i);
    }
    std::ranges::sort(actions);
    for (const auto& [time, action, index] : actions) {
      if (action == Action::kLaunch) {
        launch(index);
      } else if (action == Action::kRuntime) {
        call_runtime(run_.runtime[index]);
      } else {
        const Call& call = run_.calls[index];
        add_once(threads_[run_.operators[call.wait_op].thread].awaited,
                 last_of_call(call.activity));
      }
    }
  }

 private:
  struct ThreadState {
    Index stream = kNone;  // Of its latest launch, which is taken for its current stream.
    Activities awaited;    // Calls that it has told its current stream to wait for.
    // Each stream's last activity at the thread's latest stream wait. Any may be the awaited one.
    Activities offered;
    // What its earlier synchronisations of the device have not covered: the streams that were still
    // busy, and the launches from this one on.
    std::set<Index> unsynchronised;
    std::size_t first_unsynchronised = 0;
  };

  const Activity& at(Index index) const { return run_.activities[index]; }
  Index last_on(Index stream) const {
    return stream == kNone || streams_[stream].empty() ? kNone : streams_[stream].back();
  }
  bool ends_by(Index index, Nanoseconds time) const {
    return index != kNone && at(index).end <= time;
  }

  // Returns the call's last activity, since a call may copy its result on its kernel's stream.
  Index last_of_call(Index kernel) const {
    if (at(kernel).stream == kNone || at(kernel).calls.size() != 1) return kernel;
    const Index op = run_.calls[at(kernel).calls[0]].op;
    const Activities& stream = streams_[at(kernel).stream];
    const auto after = std::ranges::upper_bound(stream, op == kNone ? 0 : run_.operators[op].end,
                                                {}, [&](Index i) { return at(i).launch; });
    return after == stream.begin() ? kernel : std::max(kernel, *(after - 1));
  }

  // Returns the launched activity that ends last within the span, or kNone.
  Index last_to_end(Span span) const {
    const auto after = by_end_.upper_bound({span.end, 0, kNone});
    if (after == by_end_.begin()) return kNone;
    const auto [end, lowest_stream_last, index] = *std::prev(after);
    return end > span.start ? index : kNone;
  }

  void guess_edge(Activity& activity, Index other) {
    if (!ends_by(other, activity.start + kRounding) ||
        (at(other).stream == activity.stream && activity.stream != kNone))
      return;
    if (add_once(activity.after, other)) ++run_.statistics[Count::kGuessedStreamWaits];
  }

  void launch(Index index) {
    Activity& activity = run_.activities[index];
    if (activity.stream == kNone) return;
    ThreadState& thread = threads_[activity.thread];
    const bool is_transfer = !activity.calls.empty();
    // NCCL's stream waits for the caller's.
    if (is_transfer)
      guess_edge(activity, last_on(thread.stream != kNone ? thread.stream
                                                          : threads_[run_.main_thread].stream));
    for (const Index other : thread.awaited) guess_edge(activity, other);
    const bool was_told_to_wait = !thread.offered.empty();
    for (const Index other : thread.offered) guess_edge(activity, other);
    if (!is_transfer) {
      std::erase_if(thread.awaited,
                    [&](Index other) { return ends_by(other, activity.start + kRounding); });
      thread.offered.clear();
      if (!is_inside_call(activity.op)) thread.stream = activity.stream;
    }

    // If it is still late, what ended just before it is the likely cause.
    Nanoseconds ready = activity.launch;
    if (const Index before = last_on(activity.stream); before != kNone)
      ready = std::max(ready, at(before).end);
    for (const Index other : activity.after) ready = std::max(ready, at(other).end);
    if (activity.start - ready > kTolerance)
      guess_edge(
          activity,
          last_to_end({was_told_to_wait ? ready : std::max(ready, activity.start - 2 * kTolerance),
                       activity.start + kRounding}));
    wait_in_launch(index);
    streams_[activity.stream].push_back(index);
    launched_on_.push_back(activity.stream);
    by_end_.emplace_hint(by_end_.end(), activity.end, -std::int64_t{activity.stream}, index);
  }

  void wait_in_launch(Index index) {
    // The driver holds a launch back while about a thousand are queued.
    constexpr std::size_t kFullQueue = 500;
    const Activity& activity = at(index);
    if (activity.blocks_host) {
      const bool has_call = activity.runtime != kNone;
      const Span span =
          has_call ? Span(run_.runtime[activity.runtime]) : Span{activity.launch, activity.end};
      run_.waits.push_back({span,
                            activity.thread,
                            has_call ? run_.runtime[activity.runtime].event->name : "",
                            {index}});
      ++run_.statistics[Count::kGuessedHostWaits];
      return;
    }
    if (activity.runtime == kNone ||
        activity.runtime == std::exchange(latest_launch_, activity.runtime))
      return;
    const RuntimeCall& call = run_.runtime[activity.runtime];
    const Activities& stream = streams_[activity.stream];
    if (call.length() <= kTolerance || stream.size() < kFullQueue ||
        at(stream[stream.size() - kFullQueue]).end <= call.start)
      return;
    if (const Index freed = last_to_end({call.start, activity.launch - 1}); freed != kNone) {
      run_.waits.push_back({{call.start, at(freed).end}, call.thread, "", {freed}});
      ++run_.statistics[Count::kGuessedHostWaits];
    }
  }

  bool is_inside_call(Index op) const {
    constexpr int kDepth = 3;
    for (int i = 0; i < kDepth && op != kNone; ++i, op = run_.operators[op].parent) {
      if (is_part_of_call(run_.operators[op].role())) return true;
    }
    return false;
  }

  void call_runtime(const RuntimeCall& call) {
    ThreadState& thread = threads_[call.thread];
    const Activities* recorded = recorded_.of_call(call.event->correlation);
    if (call.kind == RuntimeKind::kStreamWait) {
      if (!run_.syncs.empty() || is_inside_call(call.op)) return;
      thread.offered.clear();
      for (Index stream = 0; stream < streams_.size(); ++stream)
        add_once(thread.offered, last_on(stream));
      return;
    }
    HostWait wait{call, call.thread, call.event->name};
    Nanoseconds explained = call.start;
    const auto offer = [&](Index other) {
      if (!ends_by(other, call.end + kClockSkew) || at(other).launch > call.start) return false;
      add_once(wait.activities, other);
      explained = std::max(explained, at(other).end);
      return true;
    };
    if (recorded) {
      for (const Index other : *recorded)
        run_.statistics[Count::kBackwardWaits] += offer(other) ? 0 : 1;
    } else if (call.kind == RuntimeKind::kDeviceSync) {
      // The latest launch counts again if there is no new one, so that the call is still a wait.
      const std::size_t first =
          std::min(std::exchange(thread.first_unsynchronised, launched_on_.size()),
                   launched_on_.size() - (launched_on_.empty() ? 0 : 1));
      for (const Index stream : std::span(launched_on_).subspan(first))
        thread.unsynchronised.insert(stream);
      std::erase_if(thread.unsynchronised, [&](Index stream) { return offer(last_on(stream)); });
    } else {
      if (call.kind == RuntimeKind::kStreamSync) {
        offer(last_on(thread.stream));
        for (const Index other : thread.awaited) offer(other);
      }
      if (call.end - explained > kTolerance) offer(last_to_end({explained, call.end + kRounding}));
    }
    if (wait.activities.empty()) return;
    ++run_.statistics[recorded || call.kind == RuntimeKind::kDeviceSync ? Count::kRecordedWaits
                                                                        : Count::kGuessedHostWaits];
    run_.waits.push_back(std::move(wait));
  }

  Run& run_;
  RecordedWaits recorded_;
  std::vector<Activities> streams_;  // What has been launched so far.
  std::vector<Index> launched_on_;   // The stream of each launch.
  std::set<std::tuple<Nanoseconds, std::int64_t, Index>> by_end_;
  std::vector<ThreadState> threads_;
  Index latest_launch_ = kNone;
};

}  // namespace

void find_stream_waits(Run& run) {
  if (!run.streams.empty()) WaitFinder(run).run();
}

}  // namespace etforge::pytorch
