// Work is counted at the innermost matrix operator: a DTensor's product, with its global shapes,
// holds the local one. On a GPU it goes to that operator's kernels, in proportion to their times.
#include <algorithm>
#include <map>

#include "etforge/base/parallel.h"
#include "etforge/converter/pytorch/arguments.h"
#include "etforge/converter/pytorch/memory_work.h"
#include "etforge/converter/pytorch/run.h"

namespace etforge::pytorch {
namespace {

std::vector<Index> innermost_matrix_operators(const Run& run) {
  std::vector<Index> found;
  std::vector<bool> holds_one(run.operators.size());
  for (Index i = run.operators.size(); i-- > 0;) {
    const Operator& op = run.operators[i];
    const bool is_matrix = op.role() == Role::kMatrix;
    if (is_matrix && !holds_one[i]) found.push_back(i);
    if ((is_matrix || holds_one[i]) && op.parent != kNone) holds_one[op.parent] = true;
  }
  std::ranges::reverse(found);
  return found;
}

void share_among(const std::vector<Activity*>& kernels, Flops& flops, Bytes& bytes) {
  Total time_left = 0;
  for (const Activity* kernel : kernels) time_left += kernel->length() + 1;
  for (Activity* kernel : kernels) {
    const Total time = kernel->length() + 1;
    flops -= kernel->flops = static_cast<Flops>(flops * time / time_left);
    bytes -= kernel->bytes = static_cast<Bytes>(bytes * time / time_left);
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

void share_among_kernels(Run& run) {
  std::vector<std::vector<Activity*>> of_work(run.work.size());
  std::map<Index, std::vector<Activity*>> of_operator;
  for (Activity& activity : run.activities) {
    if (activity.op == kNone || !activity.calls.empty() ||
        activity.event->kind != EventKind::kKernel)
      continue;
    const Operator& op = run.operators[activity.op];
    if (op.work != kNone) {
      of_work[op.work].push_back(&activity);
    } else if (streams_its_tensors(op, activity)) {
      of_operator[activity.op].push_back(&activity);
    }
  }
  for (Index i = 0; i < of_work.size(); ++i) {
    MatrixWork& work = run.work[i].second;
    if (work.notes.dtype == DataType::kFp32 && std::ranges::any_of(of_work[i], uses_tensor_cores))
      work.notes.dtype = DataType::kTf32;
    share_among(of_work[i], work.flops, work.bytes);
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
  std::vector<std::optional<MatrixWork>> work(operators.size());
  parallel_for(operators.size(), [&](std::size_t i) {
    const Record& record = run.operators[operators[i]].record();
    work[i] = matrix_work(record.name, Arguments(record));
  });
  for (Index i = 0; i < operators.size(); ++i) {
    if (!work[i]) {
      ++run.ledger[Count::kUnknownWork];
      continue;
    }
    Operator& op = run.operators[operators[i]];
    work[i]->notes.pass = op.pass;
    op.work = static_cast<Index>(run.work.size());
    run.work.emplace_back(operators[i], std::move(*work[i]));
  }
  for (Operator& op : run.operators) {
    if (op.work == kNone && op.parent != kNone) op.work = run.operators[op.parent].work;
  }
  share_among_kernels(run);
}

}  // namespace etforge::pytorch
