// An NCCL call nests as c10d:: > record_param_comms > nccl: > kernel, and any of these may be
// missing. A Gloo call is a c10d:: operator and a gloo: label, often on another thread.
#include <algorithm>
#include <deque>
#include <map>

#include "etforge/converter/pytorch/call_facts.h"
#include "etforge/converter/pytorch/run.h"

namespace etforge::pytorch {
namespace {

class CallFinder {
 public:
  explicit CallFinder(Run& run)
      : run_(run), calls_(run.calls), call_of_(run.operators.size(), kNone) {}

  void run() {
    for (Index i = 0; i < run_.operators.size(); ++i) read_operator(i);
    attach_kernels();
    Nanoseconds last_launch = INT64_MIN;
    for (const Activity& kernel : run_.activities)
      last_launch = kernel.calls.empty() ? last_launch : kernel.launch;
    attach_gloo_labels();
    for (Index i = 0; i < calls_.size(); ++i) {
      Call& call = calls_[i];
      if (call.activity != kNone) continue;
      // A host trace may lack the label, which a worker closes.
      call.is_gloo = call.is_gloo || (!call.is_nccl && !gloo_labels_.empty());
      // NCCL launches nothing for a group of one. Near the end, the kernel may just have been too
      // late.
      const bool is_alone =
          !call.is_gloo && call.is_collective() && run_.operators[call.op].end < last_launch;
      if (is_alone && !call.group_size && call.group_name.empty()) call.group_size = 1;
      add_unrecorded(i);
    }
    attach_waits();
    put_in_launch_order();
  }

 private:
  Index open_call(Index op) {
    calls_.push_back({.op = op});
    return static_cast<Index>(calls_.size() - 1);
  }

  // The host node first, since it has more.
  template <typename Learn>
  static void learn_from(const Operator& op, Learn learn) {
    if (op.node) learn(Arguments(*op.node));
    if (op.event && op.event->node == kUnknown) learn(Arguments(*op.event));
  }

  void read_operator(Index index) {
    const Operator& op = run_.operators[index];
    Index& call = call_of_[index];
    if (op.parent != kNone) call = call_of_[op.parent];
    if (!has_arguments(op.role())) return;
    const std::string_view name = op.record().name;
    if (op.role() == Role::kCall || op.role() == Role::kNcclLabel) {
      Call named;
      learn_kind(name, named);
      if (!named.type) return;
      if (call == kNone) call = open_call(index);
      learn_kind(name, calls_[call]);
      calls_[call].is_nccl |= op.role() == Role::kNcclLabel;
      if (calls_[call].op == index) learn_from_callers(op, calls_[call]);
      learn_from(op, [&](const Arguments& arguments) {
        (op.role() == Role::kCall ? learn_from_operator : learn_from_label)(name, arguments,
                                                                            calls_[call]);
      });
    } else if (op.role() == Role::kCallRecord) {
      read_record(index, call);
    } else if (op.role() == Role::kGlooLabel) {
      gloo_labels_.push_back(index);
    } else if (op.role() == Role::kWaitTensor) {
      Call& asked = waits_.emplace_back(Call{.is_async = true, .op = index});
      if (const Arguments arguments(op.record()); op.node && arguments[0].first_tensor())
        asked.storage = arguments[0].first_tensor()->number;
    }
  }

  void learn_from_callers(const Operator& op, Call& call) const {
    if (op.parent != kNone && run_.operators[op.parent].role() == Role::kFunctional)
      learn_from_functional(Arguments(run_.operators[op.parent].record()), call);
  }

  void read_record(Index index, Index& call) {
    const Operator& op = run_.operators[index];
    Call own{.op = index};
    std::string name;
    learn_from(op, [&](const Arguments& arguments) { name += learn_from_record(arguments, own); });
    const bool has_child =
        index + 1 < run_.operators.size() && run_.operators[index + 1].parent == index;
    if (name.starts_with("wait") || (name.empty() && call == kNone && !has_child)) {
      waits_.push_back(std::move(own));
    } else if (call != kNone) {
      learn_from(op,
                 [&](const Arguments& arguments) { learn_from_record(arguments, calls_[call]); });
    } else if (own.type) {
      calls_[call = open_call(index)] = std::move(own);
    }
  }

  void attach(Index call, Index activity) {
    calls_[call].activity = activity;
    run_.activities[activity].calls.push_back(call);
  }

  void attach_kernels() {
    std::vector<Index> outside;
    for (Index i = 0; i < run_.activities.size(); ++i) {
      const Activity& kernel = run_.activities[i];
      if (kernel.event->meaning.role != Role::kNcclKernel) continue;
      const Index call = kernel.op == kNone ? kNone : call_of_[kernel.op];
      if (call == kNone) {
        outside.push_back(i);
        continue;
      }
      // Of several kernels, the longest is taken for the transfer.
      if (const Index other = calls_[call].activity; other != kNone) {
        if (run_.activities[other].length() >= kernel.length()) continue;
        run_.activities[other].calls.clear();
      }
      attach(call, i);
      learn_from_record(Arguments(*kernel.event), calls_[call]);
    }
    attach_batch_kernels(outside);
  }

  // Batched calls have one kernel, which is launched after the last of them.
  void attach_batch_kernels(const std::vector<Index>& kernels) {
    std::map<Index, std::deque<Index>> by_thread;
    for (Index i = 0; i < calls_.size(); ++i)
      by_thread[run_.operators[calls_[i].op].thread].push_back(i);
    for (const Index index : kernels) {
      const Activity& kernel = run_.activities[index];
      std::vector<Index> batch;
      for (std::deque<Index>& next = by_thread[kernel.thread];
           !next.empty() && run_.operators[calls_[next[0]].op].start <= kernel.launch;
           next.pop_front()) {
        const Call& call = calls_[next[0]];
        if (call.activity != kNone) batch.clear();
        // A call on a group of one launches nothing.
        if (call.activity == kNone && call.group_size != 1) batch.push_back(next[0]);
      }
      if (batch.empty()) {
        Call& alone = calls_[batch.emplace_back(open_call(kNone))];
        learn_from_record(Arguments(*kernel.event), alone);
        const bool is_named = alone.type.has_value();
        learn_kind(kernel.event->name, alone);
        if (alone.type && !is_named) ++run_.ledger[Count::kGuessedKinds];
      } else if (batch.size() == 1) {
        learn_from_record(Arguments(*kernel.event), calls_[batch[0]]);
      }
      for (const Index call : batch) attach(call, index);
    }
  }

  // The label's record-function id is drawn within its call. Without ids, the order must do.
  Index call_of_label(const Operator& label, const std::map<std::int64_t, Index>& by_id,
                      std::deque<Index>& unlabelled) const {
    if (const auto after = by_id.lower_bound(label.record().function_id); after != by_id.begin())
      return std::prev(after)->second;
    if (unlabelled.empty() || run_.operators[calls_[unlabelled[0]].op].start > label.start)
      return kNone;
    const Index call = unlabelled[0];
    unlabelled.pop_front();
    return call;
  }

  void attach_gloo_labels() {
    std::map<std::int64_t, Index> by_id;
    std::deque<Index> unlabelled;
    for (Index i = 0; i < calls_.size() && !gloo_labels_.empty(); ++i) {
      if (calls_[i].activity != kNone) continue;
      const std::int64_t id = run_.operators[calls_[i].op].record().function_id;
      if (id > 0)
        by_id[id] = i;
      else
        unlabelled.push_back(i);
    }
    std::ranges::stable_sort(unlabelled, {},
                             [&](Index call) { return run_.operators[calls_[call].op].start; });
    std::ranges::stable_sort(gloo_labels_, {}, [&](Index op) { return run_.operators[op].start; });
    std::map<Index, Bytes> sized_by_labels;
    for (const Index index : gloo_labels_) {
      const Operator& label = run_.operators[index];
      Index call = call_of_[index] != kNone && label.record().function_id <= 0
                       ? call_of_[index]
                       : call_of_label(label, by_id, unlabelled);
      std::erase(unlabelled, call);
      if (call == kNone) call = open_call(index);
      calls_[call].is_gloo = true;
      // Gloo runs a reduce-scatter of a list as one all-reduce for each tensor.
      if (!calls_[call].input_bytes) sized_by_labels[call] = 0;
      const auto sum = sized_by_labels.find(call);
      if (sum != sized_by_labels.end()) calls_[call].input_bytes.reset();
      learn_from(label, [&](const Arguments& arguments) {
        learn_from_label(label.record().name, arguments, calls_[call]);
      });
      if (sum != sized_by_labels.end() && calls_[call].input_bytes)
        calls_[call].input_bytes = sum->second = capped_sum(sum->second, *calls_[call].input_bytes);
      if (!label.event) continue;
      if (calls_[call].activity == kNone) {
        add_unrecorded(call);
        run_.activities.back().start = run_.activities.back().end = label.event->start;
      }
      Activity& transfer = run_.activities[calls_[call].activity];
      transfer.event = label.event;
      transfer.end = std::max(transfer.end, label.event->end);
      transfer.launch = std::min(transfer.launch,
                                 std::max(transfer.start, run_.operators[calls_[call].op].start));
      run_.end = std::max(run_.end, transfer.end);
    }
  }

  void add_unrecorded(Index call) {
    const Operator& op = run_.operators[calls_[call].op];
    run_.activities.push_back(
        {{op.end, op.end}, nullptr, kNone, op.end, op.thread, calls_[call].op});
    attach(call, static_cast<Index>(run_.activities.size() - 1));
  }

  // A wait names its call by sequence number or by tensor. Failing that, wait_tensor means the
  // oldest open call, and any other wait the latest.
  void attach_waits() {
    std::vector<Index> order(calls_.size());
    for (Index i = 0; i < order.size(); ++i) order[i] = i;
    const auto launch_of = [&](Index call) {
      return run_.activities[calls_[call].activity].launch;
    };
    std::ranges::stable_sort(order, {}, launch_of);
    std::ranges::stable_sort(waits_, {},
                             [&](const Call& wait) { return run_.operators[wait.op].start; });
    constexpr std::size_t kMostOpen = 1024;
    std::deque<Index> open;
    auto next = order.begin();
    for (const Call& wait : waits_) {
      for (; next != order.end() && launch_of(*next) <= run_.operators[wait.op].start; ++next)
        open.push_back(*next);
      while (open.size() > kMostOpen) open.pop_front();
      const auto fits = [&](Index index) {
        const Call& call = calls_[index];
        const auto agree = [](const auto& a, const auto& b) { return !a || !b || a == b; };
        return agree(wait.sequence, call.sequence) && agree(wait.storage, call.storage) &&
               (!wait.is_async || call.is_async != false) &&
               (wait.group_name.empty() || call.group_name.empty() ||
                wait.group_name == call.group_name);
      };
      const auto latest = std::find_if(open.rbegin(), open.rend(), fits);
      if (latest == open.rend()) continue;
      const auto found = wait.is_async && !wait.storage ? std::ranges::find_if(open, fits)
                                                        : std::prev(latest.base());
      calls_[*found].wait_op = wait.op;
      open.erase(found);
    }
  }

  void put_in_launch_order() {
    std::ranges::stable_sort(run_.activities, {}, &Activity::launch);
    std::vector<Call> ordered;
    for (Index i = 0; i < run_.activities.size(); ++i) {
      Activity& activity = run_.activities[i];
      for (Index& call : activity.calls) {
        ordered.push_back(std::move(calls_[call]));
        ordered.back().activity = i;
        ordered.back().span = activity;
        call = static_cast<Index>(ordered.size() - 1);
      }
    }
    calls_ = std::move(ordered);
  }

  Run& run_;
  std::vector<Call>& calls_;
  std::vector<Index> call_of_;  // By operator: the call that it is part of.
  std::vector<Index> gloo_labels_;
  std::vector<Call> waits_;  // What each says of the call that it waits for.
};

}  // namespace

void find_calls(Run& run) { CallFinder(run).run(); }

}  // namespace etforge::pytorch
