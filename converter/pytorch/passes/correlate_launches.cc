// A GPU event finds its launch by correlation id, and the launch its operator by time. External ids
// are the last resort, since older traces fill them with other numbers.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "etforge/converter/pytorch/passes/run.h"

namespace etforge::pytorch {
namespace {

bool holds(const Span& outer, const Span& inner) {
  return outer.start <= inner.start && inner.end <= outer.end;
}

class LaunchCorrelator {
 public:
  explicit LaunchCorrelator(Run& run) : run_(run) {
    for (const Batch& batch : run.device->batches) {
      for (const Event& event : batch.events) {
        if (event.kind == EventKind::kRuntime && event.has_time()) calls_.push_back(&event);
        if (event.kind == EventKind::kRuntime && !event.has_time())
          ++run.statistics[Count::kMissingTimes];
        if (event.kind == EventKind::kSync) run.syncs.push_back(&event);
        if (event.is_on_device()) events_.push_back(&event);
      }
    }
    std::ranges::stable_sort(
        calls_, {}, [](const Event* call) { return std::pair(call->start, call->correlation); });
    std::ranges::stable_sort(events_, {}, [](const Event* event) {
      return std::tuple(event->start, event->correlation, event->end);
    });
    for (Index i = 0; i < run.threads.size(); ++i) threads_[run.threads[i].lane] = i;
    for (Index i = 0; i < run.operators.size() && !events_.empty(); ++i) {
      const Operator& op = run.operators[i];
      if (op.event && op.event->external_id > 0) by_external_id_.emplace(op.event->external_id, i);
      if (op.node && run.host == run.device) by_node_.emplace(op.node->id, i);
    }
  }

  void run() {
    const std::vector<Index> launches = match_correlations();
    std::vector<Index> kept(calls_.size(), kNone);
    std::vector<bool> is_launch(calls_.size());
    for (const Index call : launches) {
      if (call != kNone) is_launch[call] = true;
    }
    for (Index i = 0; i < calls_.size(); ++i) kept[i] = keep_call(*calls_[i], is_launch[i]);
    if (run_.threads.empty()) run_.threads.emplace_back();
    run_.threads[run_.main_thread].kind = Thread::Kind::kMain;
    for (Index i = 0; i < events_.size(); ++i) {
      Activity activity{{events_[i]->start, events_[i]->end}, events_[i]};
      if (launches[i] != kNone) activity.runtime = kept[launches[i]];
      const bool is_inside =
          launches[i] != kNone ? activity.runtime != kNone : adopt_orphan(activity);
      if (is_on_other_gpu(*events_[i])) {
        const Index op =
            activity.runtime == kNone ? activity.op : run_.runtime[activity.runtime].op;
        if (op != kNone) run_.launched_elsewhere.push_back(op);
      } else if (is_inside) {
        add(std::move(activity));
      } else {
        ++run_.statistics[Count::kOtherSteps];
      }
    }
    std::ranges::stable_sort(run_.activities, {}, [](const Activity& activity) {
      return std::pair(activity.stream, activity.start);
    });
    put_in_stream_order();
  }

 private:
  bool is_in_window(Nanoseconds time) const {
    return !run_.window || (time >= run_.window->start && time < run_.window->end);
  }

  bool is_on_other_gpu(const Event& event) const {
    const auto gpu = std::ranges::find(run_.gpus, event.lane.first);
    return (gpu == run_.gpus.end() ? 0 : gpu - run_.gpus.begin()) != run_.own_gpu;
  }

  // Counts a host event only in the run of the first GPU, since all runs share those events.
  void count_on_host(Count count) { run_.statistics[count] += run_.own_gpu == 0 ? 1 : 0; }

  // Tracks graph captures and missing kernels, given a runtime call that has no GPU event.
  void note_idle_call(const Event& call) {
    if (holds_text(call.name, "BeginCapture")) {
      if (open_captures_++ == 0) run_.captures.push_back({call.start, INT64_MAX});
    } else if (holds_text(call.name, "EndCapture")) {
      // The recording may have begun during a capture.
      if (run_.captures.empty()) {
        run_.captures.push_back({INT64_MIN, call.end});
        missing_kernels_ = 0;
      }
      if (open_captures_ == 1) run_.captures.back().end = call.end;
      if (open_captures_ > 0) --open_captures_;
    } else if (open_captures_ == 0 && holds_text(call.name, "Launch") &&
               holds_text(call.name, "Kernel") && is_in_window(call.start)) {
      ++missing_kernels_;
    }
  }

  // Returns each GPU event's runtime call: the last one with its id to start before it.
  std::vector<Index> match_correlations() {
    std::unordered_map<std::int64_t, std::vector<Index>> by_id;
    for (const Event* event : events_) {
      if (event->correlation > 0) by_id[event->correlation];
    }
    for (Index i = 0; i < calls_.size(); ++i) {
      const auto found = by_id.find(calls_[i]->correlation);
      if (found == by_id.end()) {
        note_idle_call(*calls_[i]);
        continue;
      }
      if (!found->second.empty()) count_on_host(Count::kSharedCorrelations);
      found->second.push_back(i);
    }
    if (run_.own_gpu == 0) run_.statistics[Count::kMissingKernels] += missing_kernels_;
    std::vector<Index> launches(events_.size(), kNone);
    for (Index i = 0; i < events_.size(); ++i) {
      const auto found = by_id.find(events_[i]->correlation);
      if (found == by_id.end() || found->second.empty()) continue;
      const std::vector<Index>& calls = found->second;
      launches[i] =
          *(std::ranges::upper_bound(calls.begin() + 1, calls.end(), events_[i]->start, {},
                                     [&](Index call) { return calls_[call]->start; }) -
            1);
    }
    return launches;
  }

  // Keeps only launches and waits. The time of other runtime calls counts for their operator.
  Index keep_call(const Event& event, bool is_launch) {
    RuntimeCall call{{event.start, event.end}, &event, kNone, kNone, runtime_kind_of(event.name)};
    if (!is_in_window(call.start)) {
      count_on_host(Count::kOtherSteps);
      return kNone;
    }
    const bool matters = is_launch || call.kind != RuntimeKind::kOther;
    if (const auto thread = threads_.find(event.lane); thread != threads_.end()) {
      call.thread = thread->second;
    } else if (!matters) {
      // Such as the calls with which NCCL's watchdog polls.
      count_on_host(Count::kAsideEvents);
      return kNone;
    } else if (const Index op = find_in(by_external_id_, event.external_id);
               op != kNone && holds(run_.operators[op], call)) {
      // Early versions of Kineto number the runtime's threads in another way.
      call.thread = run_.operators[op].thread;
    } else {
      call.thread = threads_[event.lane] = static_cast<Index>(run_.threads.size());
      run_.threads.push_back({call, event.lane});
    }
    Thread& thread = run_.threads[call.thread];
    const bool is_new = thread.first_operator == thread.end_operator && thread.end == 0;
    thread.start = is_new ? call.start : std::min(thread.start, call.start);
    thread.end = std::max(thread.end, call.end);
    if (!matters) return kNone;
    // Also look 1 ns earlier, so that a zero-length call finds an operator that ends with it.
    call.op = segment_at(run_, call.thread, call.start).op;
    if (const Index before = segment_at(run_, call.thread, call.start - 1).op;
        before != kNone && (call.op == kNone || before > call.op) &&
        holds(run_.operators[before], call))
      call.op = before;
    run_.runtime.push_back(call);
    first_starts_.push_back(INT64_MAX);
    return static_cast<Index>(run_.runtime.size() - 1);
  }

  static Index find_in(const std::unordered_map<std::int64_t, Index>& map, std::int64_t id) {
    const auto found = map.find(id);
    return found == map.end() ? kNone : found->second;
  }

  // Finds the operator of a GPU event that has no launch. Returns whether it is in the chosen step.
  bool adopt_orphan(Activity& activity) {
    const Event& event = *activity.event;
    activity.op = find_in(by_node_, event.node);
    if (activity.op != kNone) return true;
    if (event.external_id != event.correlation)
      activity.op = find_in(by_external_id_, event.external_id);
    if (activity.op != kNone && run_.operators[activity.op].start > event.start && event.start != 0)
      activity.op = kNone;
    return activity.op != kNone ||
           (is_in_window(event.start) && (event.node == kUnknown || !run_.window));
  }

  void add(Activity activity) {
    const Event& event = *activity.event;
    const auto [stream, is_new] = streams_.try_emplace(event.lane, run_.streams.size());
    if (is_new) run_.streams.push_back(event.lane);
    activity.stream = stream->second;
    const bool has_call = activity.runtime != kNone;
    ++run_.statistics[has_call || (event.node != kUnknown && activity.op != kNone)
                          ? Count::kLaunches
                          : Count::kGuessedLaunches];
    if (has_call) activity.op = run_.runtime[activity.runtime].op;
    std::optional<Span> launcher;
    activity.thread = run_.main_thread;
    if (has_call || activity.op != kNone) {
      launcher =
          has_call ? Span(run_.runtime[activity.runtime]) : Span(run_.operators[activity.op]);
      activity.thread =
          has_call ? run_.runtime[activity.runtime].thread : run_.operators[activity.op].thread;
    }
    if (const Nanoseconds place = launcher ? launcher->end : run_.threads[run_.main_thread].start;
        activity.start == 0 && place > 0 && (activity.end == 0 || launcher)) {
      ++run_.statistics[Count::kMissingTimes];
      activity.start += place;
      activity.end += place;
    }
    activity.launch = activity.start;
    if (launcher) {
      // All kernels of a CUDA graph are launched at once.
      if (has_call)
        activity.launch = first_starts_[activity.runtime] =
            std::min(first_starts_[activity.runtime], activity.start);
      const bool may_block =
          !has_call ||
          run_.runtime[activity.runtime].event->name.find("Async") == std::string_view::npos ||
          event.name.find("Pageable") != std::string_view::npos;
      activity.is_in_graph =
          has_call && holds_text(run_.runtime[activity.runtime].event->name, "Graph");
      activity.blocks_host = event.kind == EventKind::kCopy && may_block && !activity.is_in_graph &&
                             holds(*launcher, activity);
      activity.launch = activity.blocks_host
                            ? launcher->start
                            : std::clamp(activity.launch, launcher->start, launcher->end);
    }
    run_.activities.push_back(std::move(activity));
  }

  // A stream runs one thing at a time, in the order of the launches.
  void put_in_stream_order() {
    std::vector<Activity>& all = run_.activities;
    for (std::size_t i = 1; i < all.size(); ++i) {
      Activity& before = all[i - 1];
      Activity& next = all[i];
      if (before.stream != next.stream) continue;
      if (next.start < before.end) {
        ++run_.statistics[Count::kOverlaps];
        // The later kernel was started early and waited. If it also ends first, the earlier
        // kernel's end is wrong.
        if (next.end >= before.end)
          next.start = before.end;
        else
          before.end = next.start = std::max(next.start, before.start);
        next.end = std::max(next.end, next.start);
      }
      const bool was_queued = next.start - before.end <= kTolerance;
      if (next.runtime == kNone && next.op == kNone && was_queued) next.launch = before.launch;
    }
    for (std::size_t i = all.size(); i-- > 1;) {
      if (all[i - 1].stream == all[i].stream)
        all[i - 1].launch = std::min(all[i - 1].launch, all[i].launch);
    }
    std::ranges::stable_sort(all, {}, [](const Activity& activity) {
      return std::pair(activity.launch, activity.start);
    });
  }

  Run& run_;
  std::vector<const Event*> calls_;
  std::vector<const Event*> events_;
  std::map<Lane, Index> threads_;
  std::map<Lane, Index> streams_;
  std::unordered_map<std::int64_t, Index> by_external_id_;
  std::unordered_map<std::int64_t, Index> by_node_;
  std::vector<Nanoseconds> first_starts_;  // By kept call.
  int open_captures_ = 0;
  std::uint64_t missing_kernels_ = 0;
};

}  // namespace

void correlate_launches(Run& run) {
  if (run.device) LaunchCorrelator(run).run();
  if (run.threads.empty()) run.threads.push_back({.kind = Thread::Kind::kMain});
  std::optional<Span> whole;
  const auto cover = [&](const Span& span) {
    whole = whole ? Span{std::min(whole->start, span.start), std::max(whole->end, span.end)} : span;
  };
  for (const Thread& thread : run.threads) {
    if (thread.end != 0 || thread.first_operator != thread.end_operator) cover(thread);
  }
  for (const Activity& activity : run.activities)
    cover({std::min(activity.launch, activity.start), activity.end});
  static_cast<Span&>(run) = whole.value_or(Span{});
}

}  // namespace etforge::pytorch
