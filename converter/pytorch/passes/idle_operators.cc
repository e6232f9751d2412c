// An operator that launches nothing usually computes on the host. The exceptions are those whose
// launches were captured into a CUDA graph, or went to a GPU that belongs to another run.
#include <algorithm>

#include "etforge/converter/pytorch/passes/run.h"

namespace etforge::pytorch {
namespace {

// Marks each of `operators` and all of their callers.
std::vector<bool> with_callers(const Run& run, const std::vector<Index>& operators) {
  std::vector<bool> marked(run.operators.size());
  for (Index op : operators) {
    for (; op != kNone && !marked[op]; op = run.operators[op].parent) marked[op] = true;
  }
  return marked;
}

bool is_captured(const Run& run, const Operator& op) {
  const auto after = std::ranges::upper_bound(run.captures, op.start, {}, &Span::start);
  return after != run.captures.begin() && op.start < std::prev(after)->end;
}

}  // namespace

void strip_idle_operators(Run& run) {
  if (run.captures.empty() && run.gpus.empty()) return;
  std::vector<Index> launchers;
  launchers.reserve(run.activities.size());
  for (const Activity& activity : run.activities) launchers.push_back(activity.op);
  const std::vector<bool> ran_here = with_callers(run, launchers);
  const std::vector<bool> ran_elsewhere = with_callers(run, run.launched_elsewhere);
  for (Index i = 0; i < run.operators.size(); ++i) {
    Operator& op = run.operators[i];
    // Another thread may go on launching while one captures.
    if (ran_here[i] || (op.role() != Role::kMatrix && !is_part_of_call(op.role()))) continue;
    if (ran_elsewhere[i] || run.own_gpu > 0) {
      op.meaning.role = Role::kPlain;
    } else if (is_captured(run, op)) {
      op.meaning.role = Role::kPlain;
      ++run.statistics[Count::kCapturedOperators];
    }
  }
}

}  // namespace etforge::pytorch
