// Finds waits that no runtime call shows: between threads, and for transfers that run on the host.
// A blocked thread records nothing, so a wait is a segment in which the awaited work ends.
#include <algorithm>

#include "etforge/converter/pytorch/passes/run.h"

namespace etforge::pytorch {
namespace {

// A thread that is idle for this long is assumed to be blocked, not just between two operators.
constexpr Nanoseconds kIdle = 100 * kTolerance;

// While it waits for a backward pass, the main thread runs that pass's operators on CPU tensors.
bool is_in_engine(const Run& run, Nanoseconds time) {
  const Index op = segment_at(run, run.main_thread, time).op;
  return op != kNone && run.operators[op].pass == Pass::kBackward;
}

// Each burst of work on a helper thread waits for the main thread to reach its start time. The main
// thread in turn waits for a burst of the autograd engine.
void find_bursts(Run& run, Index index) {
  const Thread& thread = run.threads[index];
  const bool is_autograd = thread.kind == Thread::Kind::kAutograd;
  std::optional<Span> burst;
  Segment around;
  const auto join = [&] {
    if (!burst || !is_autograd ||
        (burst->end - kTolerance > around.end && !is_in_engine(run, around.end)))
      return;
    const bool was_waiting = around.start != INT64_MIN && is_in_engine(run, around.start - 1);
    run.waits.push_back(
        {{was_waiting ? around.start : burst->start, std::min(burst->end, around.end)},
         run.main_thread,
         "",
         {},
         index});
    ++run.statistics[Count::kThreadWaits];
  };
  const auto begin = [&](Span first) {
    join();
    run.waits.push_back(
        {{burst ? burst->end : run.start, first.start}, index, "", {}, run.main_thread});
    around = segment_at(run, run.main_thread, first.start);
    burst = first;
  };
  if (thread.first_operator == thread.end_operator) {
    if (thread.end != 0) begin(thread);
    return;
  }
  for (Index i = thread.first_operator; i < thread.end_operator; ++i) {
    const Operator& op = run.operators[i];
    if (op.parent != kNone) continue;
    const bool goes_on =
        burst && (thread.kind == Thread::Kind::kGlooWorker ||
                  (is_autograd ? op.start < around.end : op.start - burst->end < kIdle));
    if (goes_on)
      burst->end = op.end;
    else
      begin(op);
  }
  join();
}

bool is_label(const Operator& op) {
  return (op.event && op.event->kind == EventKind::kLabel) || op.role() == Role::kStep;
}

class TransferWaits {
 public:
  explicit TransferWaits(Run& run) : run_(run) {
    for (const Operator& op : run.operators) {
      if (op.role() == Role::kOptimizer) deadlines_.emplace_back(op.start, op.thread);
      if (op.role() == Role::kStep) deadlines_.emplace_back(op.end, op.thread);
    }
    std::ranges::sort(deadlines_);
  }

  void find(Call& call) {
    const Activity& transfer = run_.activities[call.activity];
    const Operator& caller = run_.operators[call.op];
    const auto wait = [&](Index thread, Span span) {
      span.start = std::max(span.start, transfer.launch);
      span.end = std::max(span.end, span.start);
      run_.waits.push_back({span, thread, "", {call.activity}});
      ++run_.statistics[Count::kGuessedHostWaits];
    };
    if (call.wait_op != kNone) {
      const Operator& asker = run_.operators[call.wait_op];
      wait(asker.thread, {asker.start, std::clamp(transfer.end, asker.start, asker.end)});
      return;
    }
    const Segment at_end = segment_at(run_, caller.thread, transfer.end - 1);
    const Index next = next_after(call.op);
    const Nanoseconds resumed = next == kNone ? INT64_MAX : run_.operators[next].start;
    const bool is_silent = transfer.event && (transfer.end > caller.end ? transfer.end <= resumed
                                                                        : call.is_async != true);
    const bool is_idle = transfer.event &&
                         (at_end.op == kNone || is_label(run_.operators[at_end.op])) &&
                         transfer.end - kIdle > at_end.start;
    if (!call.is_collective() && transfer.event && transfer.end > resumed) {
      // The caller went on, and closed the label with its wait().
      call.ends_late = !is_idle && 2 * (transfer.end - at_end.start) < transfer.length();
      wait(caller.thread, {call.ends_late ? transfer.end : at_end.start, transfer.end});
    } else if (call.is_async == false && transfer.end > resumed) {
      // The worker woke the caller before it closed its label.
      wait(caller.thread, {segment_at(run_, caller.thread, resumed - 1).start, resumed});
    } else if (call.is_async == false || (is_silent && !call.is_async) || is_idle ||
               (!transfer.event && call.type == NodeType::kRecv)) {
      wait(caller.thread, {at_end.start, transfer.end});
    } else if (const auto deadline =
                   std::ranges::lower_bound(deadlines_, std::pair(transfer.end, Index{0}));
               deadline != deadlines_.end()) {
      // Gradients are needed by the optimizer at the latest.
      wait(deadline->second, {deadline->first, deadline->first});
    }
  }

 private:
  // The first operator of the thread that starts after this one's end.
  Index next_after(Index op) const {
    const Operator& own = run_.operators[op];
    for (Index i = op + 1; i < run_.threads[own.thread].end_operator; ++i) {
      if (run_.operators[i].start >= own.end && run_.operators[i].role() != Role::kGlooLabel)
        return i;
    }
    return kNone;
  }

  Run& run_;
  std::vector<std::pair<Nanoseconds, Index>> deadlines_;  // With their thread.
};

}  // namespace

void find_thread_waits(Run& run) {
  for (Index thread = 0; thread < run.threads.size(); ++thread) {
    if (thread != run.main_thread) find_bursts(run, thread);
  }
  if (run.calls.empty()) return;
  TransferWaits waits(run);
  for (Call& call : run.calls) {
    if (call.op != kNone && (call.is_gloo || !run.is_timed())) waits.find(call);
  }
}

}  // namespace etforge::pytorch
