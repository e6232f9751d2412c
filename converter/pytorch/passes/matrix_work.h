// The FLOPs and bytes of matrix products, attention, convolutions and recurrent layers, from their
// shapes.
//
// Matrix products, attention, convolutions and recurrent layers get `num_ops` and `tensor_size`
// from their shapes, once, at the innermost operator that has a row. Its kernels share them in
// proportion to their times, and their names tell tf32 from fp32. Operators that were only captured
// into a CUDA graph keep their host time, and have no work.
//
// Attention counts as in the bundled models: what a causal mask or a window hides is skipped, and
// the backward pass is 2.5 times the forward. Of packed sequences, only their number, their sum and
// the longest are recorded. If those leave the lengths open, the others are taken to be equally
// long, and the table counts a guess.
#pragma once

#include <optional>
#include <vector>

#include "etforge/converter/pytorch/records/operator_table.h"
#include "etforge/trace/annotations.h"

namespace etforge::pytorch {

struct Argument;
class Arguments;

struct MatrixWork {
  Flops flops = 0;
  Bytes bytes = 0;
  Annotations notes;        // Its class, dtype and shape.
  bool is_guessed = false;  // The inputs leave open how much of attention is masked or padding.
};

// Empty if the inputs do not tell.
std::optional<MatrixWork> matrix_work(const OperatorRow& row, const Arguments& arguments);
std::optional<MatrixWork> attention_work(const OperatorRow& row, const Arguments& arguments);

// Returns the work of products of shape {batch, m, n, k} that move `elements` of `operand`'s type.
MatrixWork work_of(OperatorClass op, std::vector<std::uint64_t> shape, std::uint64_t elements,
                   const Argument& operand);

}  // namespace etforge::pytorch
