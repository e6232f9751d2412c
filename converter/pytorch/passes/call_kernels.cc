// A call's transfer is the kernels it launches that the operator table lists as transfers. If there
// are none, it is what the call launches directly, preferring unlisted kernels: other back ends use
// other names, and NCCL may use copy engines. Operators nested in a call only pack or unpack.
#include "etforge/converter/pytorch/passes/call_kernels.h"

#include <algorithm>
#include <deque>
#include <map>

#include "etforge/converter/pytorch/passes/call_facts.h"

namespace etforge::pytorch {
namespace {

bool is_named_transfer(const Activity& activity) {
  return activity.event->meaning.role == Role::kTransferKernel;
}

class KernelFinder {
 public:
  KernelFinder(Run& run, bool has_gloo)
      : run_(run), has_gloo_(has_gloo), before_(run.activities.size()) {}

  void run(const std::vector<Index>& call_of) {
    std::vector<std::vector<Index>> launched(run_.calls.size());
    std::vector<Index> outside;
    std::vector<Index> last_on_stream(run_.streams.size(), kNone);
    for (Index i = 0; i < run_.activities.size(); ++i) {
      const Activity& activity = run_.activities[i];
      before_[i] = std::exchange(last_on_stream[activity.stream], i);
      if (const Index call = activity.op == kNone ? kNone : call_of[activity.op]; call != kNone) {
        launched[call].push_back(i);
      } else if (is_named_transfer(activity)) {
        outside.push_back(i);
      }
    }
    for (Index call = 0; call < launched.size(); ++call) attach_own(call, launched[call]);
    attach_outside(outside);
  }

 private:
  // Events of one call that follow one another on a stream. The first and the last move data.
  struct Stretch {
    std::vector<Index> events;
    Index longest = kNone;
    Nanoseconds time = 0;
  };

  const Activity& at(Index index) const { return run_.activities[index]; }

  bool may_be_transfer(const Call& call, const Activity& activity) const {
    const Event& event = *activity.event;
    if (call.group_size == 1 || event.kind == EventKind::kMemset) return false;
    // A back end's label need not be a known one.
    const Operator& op = run_.operators[activity.op];
    const bool is_own =
        is_part_of_call(op.role()) || (op.event && op.event->kind == EventKind::kLabel);
    if (event.kind == EventKind::kKernel) return is_own;
    if (holds_text(event.name, "PtoP")) return true;
    if (!is_own || holds_text(event.name, "HtoD") || holds_text(event.name, "DtoH")) return false;
    // On a group of one, NCCL just copies the buffer, and old traces do not give the group's size.
    return call.group_size > 1 || call.is_library ||
           (activity.runtime != kNone &&
            holds_text(run_.runtime[activity.runtime].event->name, "Batch"));
  }

  // How likely an event is to be its call's transfer.
  enum class Likelihood : std::uint8_t { kNever, kKnownAsOtherWork, kPossible, kNamedAsTransfer };

  Likelihood likelihood_of(const Call& call, const Activity& activity) const {
    if (is_named_transfer(activity)) return Likelihood::kNamedAsTransfer;
    if (!may_be_transfer(call, activity)) return Likelihood::kNever;
    const bool has_row =
        activity.event->kind == EventKind::kKernel && activity.event->row != kNoRow;
    return has_row ? Likelihood::kKnownAsOtherWork : Likelihood::kPossible;
  }

  // Whether the kernel is a matrix product that the call overlaps with its transfer.
  bool is_product(const Call& call, const Activity& activity) const {
    for (Index op = activity.op; op != kNone && op != call.op; op = run_.operators[op].parent) {
      if (run_.operators[op].role() == Role::kMatrix) return true;
    }
    return false;
  }

  void attach_own(Index index, const std::vector<Index>& launched) {
    const Call& call = run_.calls[index];
    Likelihood best = Likelihood::kKnownAsOtherWork;
    for (const Index i : launched) best = std::max(best, likelihood_of(call, at(i)));
    const auto moves_data = [&](Index i) { return likelihood_of(call, at(i)) == best; };
    std::vector<Stretch> stretches;
    std::map<Index, std::size_t> stretch_of;  // By its latest event.
    for (const Index i : launched) {
      const auto previous = stretch_of.find(before_[i]);
      if (is_product(call, at(i)) || (previous == stretch_of.end() && !moves_data(i))) continue;
      if (previous == stretch_of.end()) stretches.push_back({.longest = i});
      stretch_of[i] = previous == stretch_of.end() ? stretches.size() - 1 : previous->second;
      Stretch& stretch = stretches[stretch_of[i]];
      stretch.events.push_back(i);
      if (!moves_data(i)) continue;
      stretch.time += at(i).length();
      if (at(i).length() > at(stretch.longest).length()) stretch.longest = i;
    }
    if (stretches.empty()) return;
    for (Stretch& stretch : stretches) {
      while (!moves_data(stretch.events.back())) stretch.events.pop_back();
    }
    const Stretch& main = *std::ranges::max_element(stretches, {}, &Stretch::time);
    join(main, stretches);
    attach(run_, index, main.events[0]);
    learn_from(at(main.events[0]), run_.calls[index]);
  }

  // Merges `main` and the stretches that run within its span into its first event.
  void join(const Stretch& main, const std::vector<Stretch>& stretches) {
    Activity& transfer = run_.activities[main.events[0]];
    transfer.end = at(main.events.back()).end;
    transfer.event = at(main.longest).event;
    for (const Stretch& stretch : stretches) {
      if (at(stretch.events[0]).start < transfer.start - kTolerance ||
          at(stretch.events.back()).end > transfer.end + kTolerance)
        continue;
      for (const Index i : stretch.events) run_.activities[i].is_joined = i != main.events[0];
    }
  }

  // Returns whether only the kernel's name gave the call its kind.
  bool learn_from(const Activity& kernel, Call& call) const {
    call.is_on_device = true;
    if (!is_named_transfer(kernel)) return false;
    learn_from_record(Arguments(*kernel.event), call);
    const bool had_kind = call.type.has_value();
    learn_from_kernel(kernel.event->name, run_.row_of(*kernel.event), call);
    return call.type && !had_kind;
  }

  // Guesses the kind of a kernel in a CUDA graph: RCCL has one kernel for all kinds, and NCCL one
  // for all messages. Every member replays its graph, so it can be matched as a collective.
  void guess_kind(const Activity& kernel, Call& call) const {
    call.type = NodeType::kCollective;
    call.kind = holds_text(kernel.event->name, "SendRecv") ? CollectiveKind::kAllToAll
                                                           : CollectiveKind::kAllReduce;
    ++run_.statistics[Count::kUnknownKinds];
  }

  // Batched calls have one kernel, which is launched after the last of them.
  std::vector<Index> take_batch(const Activity& kernel, std::deque<Index>& next) const {
    std::vector<Index> batch;
    for (; !next.empty() && run_.operators[run_.calls[next[0]].op].start <= kernel.launch;
         next.pop_front()) {
      const Call& call = run_.calls[next[0]];
      if (call.activity != kNone) batch.clear();
      const bool is_gloo = has_gloo_ && !call.is_on_device && !call.has_record;
      // A call on a group of one launches nothing.
      if (call.activity == kNone && call.group_size != 1 && !is_gloo) batch.push_back(next[0]);
    }
    return batch;
  }

  void attach_outside(const std::vector<Index>& kernels) {
    std::map<Index, std::deque<Index>> by_thread;
    for (Index i = 0; i < run_.calls.size(); ++i)
      by_thread[run_.operators[run_.calls[i].op].thread].push_back(i);
    for (const Index index : kernels) {
      const Activity& kernel = at(index);
      const bool is_library = run_.row_of(*kernel.event).form == Form::kCall;
      std::vector<Index> batch;
      if (!is_library && !kernel.is_in_graph) batch = take_batch(kernel, by_thread[kernel.thread]);
      if (batch.empty()) {
        batch.push_back(static_cast<Index>(run_.calls.size()));
        run_.calls.push_back(
            {.is_library = is_library,
             .size_loss = kernel.is_in_graph ? SizeLoss::kInGraph : SizeLoss::kNotInInputs});
      }
      if (batch.size() == 1 && learn_from(kernel, run_.calls[batch[0]]))
        ++run_.statistics[Count::kGuessedKinds];
      if (kernel.is_in_graph && !run_.calls[batch[0]].type)
        guess_kind(kernel, run_.calls[batch[0]]);
      for (const Index call : batch) {
        run_.calls[call].is_on_device = true;
        attach(run_, call, index);
      }
    }
  }

  Run& run_;
  bool has_gloo_;
  std::vector<Index> before_;  // By activity: the one before it on its stream.
};

}  // namespace

void attach_kernels(Run& run, const std::vector<Index>& call_of, bool has_gloo) {
  KernelFinder(run, has_gloo).run(call_of);
}

}  // namespace etforge::pytorch
