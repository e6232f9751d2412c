// Work is counted at the innermost matrix operator, because a DTensor product with global shapes
// contains the local one. On a GPU it is divided among that operator's kernels by their times.
#include <algorithm>
#include <atomic>
#include <map>

#include "etforge/base/parallel.h"
#include "etforge/converter/pytorch/passes/memory_work.h"
#include "etforge/converter/pytorch/passes/run.h"
#include "etforge/converter/pytorch/records/arguments.h"

namespace etforge::pytorch {
namespace {

// Skip the operator nested in PyTorch's attention, whose inputs vary more between versions.
bool is_inner_attention(const Run& run, const Operator& op) {
  const auto is_attention = [&](const Operator& each) {
    return each.role() == Role::kMatrix && run.row_of(each.record()).form == Form::kAttention;
  };
  return op.parent != kNone && is_attention(op) && is_attention(run.operators[op.parent]) &&
         op.record().row != run.operators[op.parent].record().row;
}

std::vector<Index> innermost_matrix_operators(const Run& run) {
  std::vector<Index> found;
  std::vector<bool> holds_one(run.operators.size());
  for (Index i = run.operators.size(); i-- > 0;) {
    const Operator& op = run.operators[i];
    const bool is_matrix = op.role() == Role::kMatrix && !is_inner_attention(run, op);
    if (is_matrix && !holds_one[i]) found.push_back(i);
    if ((is_matrix || holds_one[i]) && op.parent != kNone) holds_one[op.parent] = true;
  }
  std::ranges::reverse(found);
  return found;
}

void share_among(const std::vector<Activity*>& kernels, Flops& flops_left, Bytes& bytes_left) {
  Total time_left = 0;
  for (const Activity* kernel : kernels) time_left += kernel->length() + 1;
  for (Activity* kernel : kernels) {
    const Total time = kernel->length() + 1;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the time left includes this kernel's.
    kernel->flops = static_cast<Flops>(flops_left * time / time_left);
    kernel->bytes = static_cast<Bytes>(bytes_left * time / time_left);
    flops_left -= kernel->flops;
    bytes_left -= kernel->bytes;
    time_left -= time;
  }
}

// Only a kernel's name tells that fp32 tensors were multiplied as tf32, which is cuDNN's default.
bool uses_tensor_cores(const Activity* kernel) {
  const std::string_view name = kernel->event->name;
  return name.find("tf32") != std::string_view::npos ||
         name.find("tensorop") != std::string_view::npos;
}

bool streams_its_tensors(const Operator& op, const Activity& kernel) {
  using enum OperatorClass;
  const OperatorClass known = op.meaning.op == kOther ? kernel.event->meaning.op : op.meaning.op;
  return known >= kNorm && known <= kElementwise;
}

// Whether a kernel with no known shapes may multiply matrices. PyTorch's own operators do not,
// unless the operator table says so.
bool may_multiply(const Event& kernel, const Operator* op) {
  const auto is_known = [](const Record& record, const Meaning& meaning) {
    return meaning.role != Role::kMatrix &&
           (record.row != kNoRow || meaning.op != OperatorClass::kOther || meaning.is_aten);
  };
  if (kernel.meaning.role == Role::kMatrixKernel) return true;
  return !is_known(kernel, kernel.meaning) &&
         !(op && op->work == kNone &&
           (is_known(op->record(), op->meaning) || is_part_of_call(op->role())));
}

void share_among_kernels(Run& run) {
  std::vector<std::vector<Activity*>> of_work(run.work.size());
  std::map<Index, std::vector<Activity*>> of_operator;
  for (Activity& activity : run.activities) {
    if (!activity.calls.empty() || activity.event->kind != EventKind::kKernel) continue;
    const Operator* op = activity.op == kNone ? nullptr : &run.operators[activity.op];
    const bool has_work = op && op->work != kNone;
    if (has_work) of_work[op->work].push_back(&activity);
    if (has_work && !run.work[op->work].second.notes.is_amount_unknown) continue;
    activity.is_work_unknown = may_multiply(*activity.event, op);
    if (op && !has_work && !activity.is_work_unknown && streams_its_tensors(*op, activity))
      of_operator[activity.op].push_back(&activity);
  }
  for (Index i = 0; i < of_work.size(); ++i) {
    MatrixWork& work = run.work[i].second;
    if (work.notes.dtype == DataType::kFp32 && std::ranges::any_of(of_work[i], uses_tensor_cores))
      work.notes.dtype = DataType::kTf32;
    share_among(of_work[i], work.flops, work.bytes);
    if (!work.notes.is_amount_unknown || of_work[i].empty()) continue;
    // Blame the unknown work on the kernels, or on the longest if no name suggests a product.
    work.notes.is_amount_unknown = false;
    if (std::ranges::none_of(of_work[i], &Activity::is_work_unknown))
      std::ranges::max(of_work[i], {}, &Activity::length)->is_work_unknown = true;
  }
  for (const auto& [op, kernels] : of_operator) {
    Flops flops = 0;
    Bytes bytes = streamed_bytes(run.operators[op].record());
    share_among(kernels, flops, bytes);
  }
}

}  // namespace

void assign_work(Run& run) {
  const std::vector<Index> operators = innermost_matrix_operators(run);
  std::vector<MatrixWork> work(operators.size(), {.notes = {.is_amount_unknown = true}});
  std::atomic<std::uint64_t> without_shapes = 0;
  parallel_for(operators.size(), [&](std::size_t i) {
    const Record& record = run.operators[operators[i]].record();
    const Arguments arguments(record);
    if (arguments.size() == 0) ++without_shapes;
    const OperatorRow* row = run.table->overload(record.row, record.name, arguments.size());
    if (std::optional<MatrixWork> known = row ? matrix_work(*row, arguments) : std::nullopt)
      work[i] = std::move(*known);
  });
  run.statistics[Count::kUnknownWork] += without_shapes;
  for (Index i = 0; i < operators.size(); ++i) {
    if (work[i].is_guessed) ++run.statistics[Count::kGuessedLengths];
    Operator& op = run.operators[operators[i]];
    work[i].notes.pass = op.pass;
    op.work = static_cast<Index>(run.work.size());
    run.work.emplace_back(operators[i], std::move(work[i]));
  }
  for (Operator& op : run.operators) {
    if (op.work == kNone && op.parent != kNone) op.work = run.operators[op.parent].work;
  }
  share_among_kernels(run);
}

}  // namespace etforge::pytorch
