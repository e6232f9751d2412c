// An NCCL call nests as c10d:: > record_param_comms > nccl: > kernel, and any of these may be
// missing. A Gloo call is a c10d:: operator and a gloo: label, often on another thread. A library's
// call is an operator that the operator table lists, with none of those inside it.
#include <algorithm>
#include <deque>
#include <map>

#include "etforge/converter/pytorch/passes/call_facts.h"
#include "etforge/converter/pytorch/passes/call_kernels.h"
#include "etforge/converter/pytorch/passes/run.h"

namespace etforge::pytorch {
namespace {

class CallFinder {
 public:
  explicit CallFinder(Run& run)
      : run_(run),
        calls_(run.calls),
        call_of_(run.operators.size(), kNone),
        wraps_call_(run.operators.size()) {}

  void run() {
    find_wrappers();
    for (Index i = 0; i < run_.operators.size(); ++i) read_operator(i);
    attach_kernels(run_, call_of_, !gloo_labels_.empty());
    Nanoseconds last_launch = INT64_MIN;
    for (const Activity& kernel : run_.activities)
      last_launch = kernel.calls.empty() ? last_launch : kernel.launch;
    attach_gloo_labels();
    for (Index i = 0; i < calls_.size(); ++i) {
      Call& call = calls_[i];
      if (call.activity != kNone) continue;
      if (call.is_library) {
        place_library_call(i);
        continue;
      }
      // A host trace may lack the label, which a worker closes.
      call.is_gloo = call.is_gloo || (!call.is_on_device && !gloo_labels_.empty());
      // NCCL launches nothing for a group of one. After the last launch, though, the recording may
      // just have ended before the kernel.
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

  // Reads the host node's arguments before the event's, since they are more complete.
  template <typename Learn>
  static void learn_from(const Operator& op, Learn learn) {
    if (op.node) learn(Arguments(*op.node));
    if (op.event && op.event->node == kUnknown) learn(Arguments(*op.event));
  }

  // Marks operators that contain a call. The inner call is used, since it records more.
  void find_wrappers() {
    for (const Operator& op : run_.operators) {
      if (!is_part_of_call(op.role())) continue;
      for (Index outer = op.parent; outer != kNone && !wraps_call_[outer];
           outer = run_.operators[outer].parent)
        wraps_call_[outer] = true;
    }
  }

  void read_library_call(Index index, Index& call) {
    if (call != kNone || wraps_call_[index]) return;
    call = open_call(index);
    Call& own = calls_[call];
    own.is_library = true;
    constexpr int kMostWrappers = 8;
    for (int i = 0; i < kMostWrappers && index != kNone;
         ++i, index = run_.operators[index].parent) {
      const Operator& op = run_.operators[index];
      if (op.role() != Role::kLibraryCall) continue;
      const OperatorRow& row = run_.row_of(op.record());
      if (own.type && (own.type != row.type || own.kind != row.kind)) break;
      learn_from(op, [&](const Arguments& arguments) { learn_from_library(row, arguments, own); });
    }
  }

  // Handles a library call that launched nothing. It moved data only if the run has no GPU.
  void place_library_call(Index index) {
    Call& call = calls_[index];
    const Operator& op = run_.operators[call.op];
    // A label, or an operator that was given no tensor, is only named like a call.
    const bool lacks_shapes =
        op.event && op.event->kind == EventKind::kOperator && call.size_loss == SizeLoss::kNoShapes;
    if (!run_.streams.empty() || (!call.input_bytes && !lacks_shapes)) return;
    add_unrecorded(index);
    if (!op.event || !run_.runtime.empty()) return;
    Activity& transfer = run_.activities.back();
    transfer.event = op.event;
    transfer.launch = transfer.start = op.start;
    call.is_gloo = true;
    call.is_async = false;
  }

  void read_operator(Index index) {
    const Operator& op = run_.operators[index];
    Index& call = call_of_[index];
    if (op.parent != kNone) call = call_of_[op.parent];
    if (!has_arguments(op.role())) return;
    const std::string_view name = op.record().name;
    if (op.role() == Role::kCall || op.role() == Role::kDeviceLabel) {
      Call named;
      learn_kind(name, named);
      if (!named.type) return;
      // A dispatch mode or a tensor's subclass passes a collective on, which is recorded again.
      const bool is_inner =
          call != kNone && (op.role() == Role::kDeviceLabel ||
                            (named.is_collective() && calls_[call].is_collective() &&
                             named.kind == calls_[call].kind));
      if (!is_inner) call = open_call(index);
      learn_kind(name, calls_[call]);
      calls_[call].is_on_device |= op.role() == Role::kDeviceLabel;
      if (calls_[call].op == index) learn_from_callers(op, calls_[call]);
      learn_from(op, [&](const Arguments& arguments) {
        (op.role() == Role::kCall ? learn_from_operator : learn_from_label)(name, arguments,
                                                                            calls_[call]);
      });
    } else if (op.role() == Role::kLibraryCall) {
      read_library_call(index, call);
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
      call = open_call(index);
      calls_[call] = std::move(own);
    }
    if (call != kNone) calls_[call].has_record = true;
  }

  // A label belongs to the last call with a lower record-function id. Without ids, use the order.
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
      if (calls_[i].activity != kNone || calls_[i].is_library) continue;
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
    attach(run_, call, static_cast<Index>(run_.activities.size() - 1));
  }

  // A wait names its call by sequence number or by tensor. Failing that, wait_tensor means the
  // oldest open call, and any other wait the latest.
  void attach_waits() {
    std::vector<Index> order;
    for (Index i = 0; i < calls_.size(); ++i) {
      if (!calls_[i].is_library) order.push_back(i);
    }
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

  // A sparse tensor is recorded with its dense shape, so its size is unknown.
  static void forget_size(Call& call) {
    call.input_bytes.reset();
    call.size_loss = SizeLoss::kSparse;
  }

  void put_in_launch_order() {
    run_.statistics[Count::kJoinedEvents] +=
        std::erase_if(run_.activities, [](const Activity& activity) { return activity.is_joined; });
    std::ranges::stable_sort(run_.activities, {}, &Activity::launch);
    std::vector<Call> ordered;
    for (Index i = 0; i < run_.activities.size(); ++i) {
      Activity& activity = run_.activities[i];
      for (Index& call : activity.calls) {
        ordered.push_back(std::move(calls_[call]));
        ordered.back().activity = i;
        ordered.back().span = activity;
        if (ordered.back().is_sparse) forget_size(ordered.back());
        call = static_cast<Index>(ordered.size() - 1);
      }
    }
    calls_ = std::move(ordered);
  }

  Run& run_;
  std::vector<Call>& calls_;
  std::vector<Index> call_of_;    // By operator: the call that it is part of.
  std::vector<bool> wraps_call_;  // By operator.
  std::vector<Index> gloo_labels_;
  std::vector<Call> waits_;  // Each wait, as what it records about the call it awaits.
};

}  // namespace

void find_calls(Run& run) { CallFinder(run).run(); }

}  // namespace etforge::pytorch
