#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/converter/pytorch/passes/run.h"

namespace etforge::pytorch {
namespace {

void keep_step(Run& run, std::uint64_t step) {
  std::vector<std::string> steps;
  for (const Operator& op : run.operators) {
    if (op.role() != Role::kStep) continue;
    const std::string_view name = op.record().name;
    steps.emplace_back(name.substr(name.find('#') + 1));
    if (steps.back() == std::to_string(step)) run.window = op;
  }
  if (!run.window) {
    throw Error(code::kBadRecording, fmt::format("{} has no ProfilerStep#{}", run.path(), step),
                steps.empty() ? "it has no profiler steps, so leave out --step"
                              : "its steps are " + join_words(steps));
  }
  run.statistics[Count::kOtherSteps] += std::erase_if(run.operators, [&](const Operator& op) {
    return op.start < run.window->start || op.start >= run.window->end;
  });
  for (Index i = 0; i < run.threads.size(); ++i) {
    const auto own = std::ranges::equal_range(run.operators, i, {}, &Operator::thread);
    run.threads[i].first_operator = static_cast<Index>(own.begin() - run.operators.begin());
    run.threads[i].end_operator = static_cast<Index>(own.end() - run.operators.begin());
  }
}

void inherit(const Operator* parent, Operator& op) {
  op.pass = parent ? parent->pass : Pass::kForward;
  if (op.role() == Role::kAutograd) op.pass = Pass::kBackward;
  if (op.role() == Role::kOptimizer ||
      (parent && parent->meaning.op == OperatorClass::kOptimizer)) {
    op.pass = Pass::kNone;
    op.meaning.op = OperatorClass::kOptimizer;
  } else if (parent && op.meaning.op == OperatorClass::kOther && parent->meaning.is_aten) {
    op.meaning.op = parent->meaning.op;
  }
}

void nest_thread(Run& run, Thread& thread) {
  Index open = kNone;
  bool has_own_operators = false;
  for (Index i = thread.first_operator; i < thread.end_operator; ++i) {
    Operator& op = run.operators[i];
    // A Gloo label spans its transfer, not the thread's work, so nothing may nest in it.
    if (op.role() == Role::kGlooLabel) op.end = op.start;
    while (open != kNone && op.start >= run.operators[open].end && op.end > run.operators[open].end)
      open = run.operators[open].parent;
    op.parent = std::exchange(open, i);
    const Operator* parent = op.parent == kNone ? nullptr : &run.operators[op.parent];
    if (parent) op.end = std::min(op.end, parent->end);
    inherit(parent, op);
    thread.start = run.operators[thread.first_operator].start;
    thread.end = i == thread.first_operator ? op.end : std::max(thread.end, op.end);
    if (parent || thread.kind != Thread::Kind::kOther || has_own_operators) continue;
    if (op.role() == Role::kGlooLabel) thread.kind = Thread::Kind::kGlooWorker;
    if (op.role() == Role::kAutograd) thread.kind = Thread::Kind::kAutograd;
    has_own_operators = op.role() == Role::kStep || op.role() == Role::kCall;
  }
}

// Picks the thread with the profiler steps, or else the busiest that is not a helper thread.
void choose_main_thread(Run& run) {
  const auto claim = [&](const Thread& thread) {
    const std::span own(run.operators.data() + thread.first_operator,
                        thread.end_operator - thread.first_operator);
    const bool has_step = std::ranges::any_of(own, [](const Operator& op) {
      return op.role() == Role::kStep || op.role() == Role::kOptimizer;
    });
    return std::tuple(has_step, thread.kind == Thread::Kind::kOther, own.size());
  };
  if (run.threads.empty()) return;
  run.main_thread =
      static_cast<Index>(std::ranges::max_element(run.threads, {}, claim) - run.threads.begin());
  run.threads[run.main_thread].kind = Thread::Kind::kMain;
}

}  // namespace

void nest_operators(Run& run, std::optional<std::uint64_t> step) {
  if (step) keep_step(run, *step);
  for (Thread& thread : run.threads) nest_thread(run, thread);
  choose_main_thread(run);
}

Segment segment_at(const Run& run, Index thread, Nanoseconds time) {
  const auto first = run.operators.begin() + run.threads[thread].first_operator;
  const auto last = run.operators.begin() + run.threads[thread].end_operator;
  const auto next = std::ranges::upper_bound(first, last, time, {}, &Operator::start);
  Segment segment{{INT64_MIN, next == last ? INT64_MAX : next->start}};
  if (next == first) return segment;
  segment.op = static_cast<Index>(next - run.operators.begin() - 1);
  segment.start = run.operators[segment.op].start;
  for (; segment.op != kNone && run.operators[segment.op].end <= time;
       segment.op = run.operators[segment.op].parent)
    segment.start = run.operators[segment.op].end;
  if (segment.op != kNone) segment.end = std::min(segment.end, run.operators[segment.op].end);
  return segment;
}

}  // namespace etforge::pytorch
