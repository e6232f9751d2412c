#include "etforge/converter/pytorch/passes/matrix_work.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "etforge/converter/pytorch/records/arguments.h"

namespace etforge::pytorch {
namespace {

using Sizes = std::span<const std::uint64_t>;

// A tensor of no recorded type is taken for fp32.
Bytes element_bytes(const Argument& tensor) {
  return tensor.type.bytes > 0 ? tensor.type.bytes : 4;
}

// The width of the result.
std::optional<std::uint64_t> columns_of(const OperatorRow& row, const Arguments& arguments) {
  if (row.columns.size() == 1) {
    const std::optional<std::int64_t> number = arguments[row.columns[0]].as_number();
    return number >= 0 ? std::optional<std::uint64_t>(*number) : std::nullopt;
  }
  if (row.columns.size() == 2) {
    const Sizes shape = arguments[row.columns[0]].shape;
    return row.columns[1] < shape.size() ? std::optional(shape[row.columns[1]]) : std::nullopt;
  }
  const Sizes b = arguments[row.b].shape;
  if (b.empty()) return std::nullopt;
  if (row.form != Form::kLinear) return b.size() == 1 ? 1 : b.back();
  // Libraries reorder their inputs between versions, so check that the inner dimensions agree.
  if (b.size() < 2 || b.back() != arguments[row.a].shape.back()) return std::nullopt;
  return b[b.size() - 2];
}

// Solves for k from the element counts mk, kn and mn, which do not depend on transposition.
std::optional<std::vector<std::uint64_t>> shape_from_result(const Argument& a, const Argument& b,
                                                            const Argument& result) {
  if (b.shape.empty() || result.shape.empty() || result.elements == 0) return std::nullopt;
  const double depth = std::sqrt(static_cast<double>(a.elements) * static_cast<double>(b.elements) /
                                 static_cast<double>(result.elements));
  const Sizes out = result.shape;
  return {{1, product_of(out.first(out.size() - 1)), out.back(),
           static_cast<std::uint64_t>(std::llround(depth))}};
}

std::optional<std::vector<std::uint64_t>> product_shape(const OperatorRow& row,
                                                        const Arguments& arguments) {
  const Sizes a = arguments[row.a].shape;
  if (a.empty()) return std::nullopt;
  if (row.result != kNoPlace)
    return shape_from_result(arguments[row.a], arguments[row.b], arguments[row.result]);
  const std::optional<std::uint64_t> columns = columns_of(row, arguments);
  if (!columns) return std::nullopt;
  if (a.size() <= 2) return {{1, product_of(a.first(a.size() - 1)), *columns, a.back()}};
  const std::uint64_t batch = product_of(a.first(a.size() - 2));
  const std::uint64_t rows = a[a.size() - 2];
  if (arguments[row.b].shape.size() > 2 && row.columns.empty())
    return {{batch, rows, *columns, a.back()}};
  // In a grouped product, the groups divide the columns of a 2-D operand instead of repeating it.
  return {{1, row.form == Form::kGroupedProduct ? rows : capped_product(batch, rows), *columns,
           a.back()}};
}

std::optional<MatrixWork> product_work(const OperatorRow& row, const Arguments& arguments) {
  std::optional<std::vector<std::uint64_t>> shape = product_shape(row, arguments);
  if (!shape) return std::nullopt;
  const Argument& a = arguments[row.a];
  const Argument& b = arguments[row.b];
  // Each fp4 element packs two numbers.
  if ((row.dtype ? row.dtype : a.type.dtype) == DataType::kFp4)
    shape->back() = capped_product(shape->back(), 2);
  const std::uint64_t written = product_of(Sizes(*shape).first(3));
  MatrixWork work = work_of(OperatorClass::kMatmul, std::move(*shape), a.elements + written, a);
  work.bytes += capped_product(b.elements, element_bytes(b));
  return work;
}

// Each token meets every weight matrix once, and twice in the backward pass.
std::optional<MatrixWork> recurrent_work(const OperatorRow& row, const Arguments& arguments) {
  const Argument& input = arguments[row.a];
  std::uint64_t weights = 0;
  std::uint64_t gates = 0;
  const auto add = [&](const Argument& tensor) {
    if (tensor.shape.size() != 2) return;
    weights = capped_sum(weights, tensor.elements);
    gates = std::max(gates, tensor.shape[0]);
  };
  for (const Place place : row.weights) {
    add(arguments[place]);
    std::ranges::for_each(arguments[place].items, add);
  }
  if (input.shape.size() < 2 || gates == 0) return std::nullopt;
  const std::uint64_t tokens = product_of(Sizes(input.shape).first(input.shape.size() - 1));
  const std::uint64_t passes = row.is_backward ? 2 : 1;
  MatrixWork work =
      work_of(OperatorClass::kMatmul, {1, tokens, gates, weights / gates},
              passes * (input.elements + weights + capped_product(tokens, gates)), input);
  work.flops = product_of({{2 * passes, tokens, weights}});
  return work;
}

// Counts the output's positions over the whole batch. Arguments 3 to 5 are the stride, padding and
// dilation.
std::optional<std::uint64_t> convolved_positions(const Arguments& arguments) {
  const Sizes input = arguments[0].shape;
  std::uint64_t positions = input[0];
  for (std::size_t d = 2; d < input.size(); ++d) {
    std::array<std::uint64_t, 3> setting{};
    for (std::size_t i = 0; i < setting.size(); ++i) {
      const std::vector<std::int64_t> values = arguments[3 + i].numbers();
      if (values.empty()) return std::nullopt;
      setting[i] = static_cast<std::uint64_t>(values[std::min(d - 2, values.size() - 1)]);
    }
    const auto [stride, padding, dilation] = setting;
    if (stride == 0) return std::nullopt;
    positions = capped_product(
        positions,
        (input[d] + 2 * padding - dilation * (arguments[1].shape[d] - 1) - 1) / stride + 1);
  }
  return positions;
}

std::optional<MatrixWork> convolution_work(const Arguments& arguments, std::size_t first) {
  const Argument& input = arguments[first];
  const Argument& weight = arguments[first + 1];
  if (weight.shape.size() < 3 || input.shape.size() != weight.shape.size()) return std::nullopt;
  // A transposed convolution applies its weights at each position of its input.
  const bool is_transposed = arguments[first + 6].number != 0;
  const Argument& applied = is_transposed ? input : arguments[0];
  if (applied.shape.size() < 2) return std::nullopt;
  const std::optional<std::uint64_t> positions =
      is_transposed || first == 1 ? applied.elements / std::max<std::uint64_t>(applied.shape[1], 1)
                                  : convolved_positions(arguments);
  if (!positions) return std::nullopt;
  const std::vector<std::int64_t> mask = arguments[10].numbers();
  const std::uint64_t gradients = mask.size() < 2 ? 2 : (mask[0] != 0) + (mask[1] != 0);
  const std::uint64_t products = first == 0 ? 1 : gradients;
  MatrixWork work = work_of(
      OperatorClass::kConvolution,
      {1, *positions, weight.shape[0], product_of(Sizes(weight.shape).subspan(1))},
      input.elements + weight.elements + capped_product(*positions, weight.shape[0]), input);
  work.flops *= products;
  work.bytes *= products;
  return work;
}

std::optional<MatrixWork> work_by_form(const OperatorRow& row, const Arguments& arguments) {
  switch (row.form) {
    case Form::kProduct:
    case Form::kLinear:
    case Form::kGroupedProduct:
      return product_work(row, arguments);
    case Form::kConvolution:
      return convolution_work(arguments, row.is_backward ? 1 : 0);
    case Form::kRecurrent:
      return recurrent_work(row, arguments);
    case Form::kAttention:
      return attention_work(row, arguments);
    default:
      return std::nullopt;
  }
}

}  // namespace

MatrixWork work_of(OperatorClass op, std::vector<std::uint64_t> shape, std::uint64_t elements,
                   const Argument& operand) {
  return {
      capped_product(2, product_of(shape)),
      capped_product(elements, element_bytes(operand)),
      {.dtype = operand.type.dtype.value_or(DataType::kFp32), .op = op, .shape = std::move(shape)}};
}

std::optional<MatrixWork> matrix_work(const OperatorRow& row, const Arguments& arguments) {
  std::optional<MatrixWork> work = work_by_form(row, arguments);
  if (work && row.dtype) work->notes.dtype = *row.dtype;
  return work;
}

}  // namespace etforge::pytorch
