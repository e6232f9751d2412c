#include "etforge/converter/pytorch/matrix_work.h"

#include <algorithm>
#include <array>
#include <span>

#include "etforge/converter/pytorch/arguments.h"

namespace etforge::pytorch {
namespace {

enum class Form : std::uint8_t {
  kProduct,
  kLinear,  // The second operand is transposed.
  kConvolution,
  kAttention,           // [batch, heads, positions, features]
  kAttentionByPosition  // [batch, positions, heads, features]
};

struct MatrixOperator {
  std::string_view name;
  Form form;
  // The place of the first operand. A backward one starts with the gradient.
  std::uint8_t first = 0;
  std::uint8_t causal = 0;  // The place of is_causal.
};

constexpr auto kMatrixOperators = std::to_array<MatrixOperator>({
    {"aten::mm", Form::kProduct},
    {"aten::bmm", Form::kProduct},
    {"aten::mv", Form::kProduct},
    {"aten::dot", Form::kProduct},
    {"aten::_int_mm", Form::kProduct},
    {"aten::_scaled_mm", Form::kProduct},
    {"aten::_grouped_mm", Form::kProduct},
    {"aten::_scaled_grouped_mm", Form::kProduct},
    {"aten::addmm", Form::kProduct, 1},
    {"aten::addmm_", Form::kProduct, 1},
    {"aten::_addmm_activation", Form::kProduct, 1},
    {"aten::addbmm", Form::kProduct, 1},
    {"aten::addmv", Form::kProduct, 1},
    {"aten::addmv_", Form::kProduct, 1},
    {"aten::baddbmm", Form::kProduct, 1},
    {"aten::baddbmm_", Form::kProduct, 1},
    {"aten::mkldnn_linear", Form::kLinear},
    {"aten::convolution", Form::kConvolution},
    {"aten::_convolution", Form::kConvolution},
    {"aten::convolution_backward", Form::kConvolution, 1},
    {"aten::_scaled_dot_product_flash_attention", Form::kAttention, 0, 4},
    {"aten::_scaled_dot_product_flash_attention_backward", Form::kAttention, 1, 11},
    {"aten::_scaled_dot_product_flash_attention_for_cpu", Form::kAttention, 0, 4},
    {"aten::_scaled_dot_product_flash_attention_for_cpu_backward", Form::kAttention, 1, 7},
    {"aten::_scaled_dot_product_efficient_attention", Form::kAttention, 0, 6},
    {"aten::_scaled_dot_product_efficient_attention_backward", Form::kAttention, 1, 11},
    {"aten::_scaled_dot_product_cudnn_attention", Form::kAttention, 0, 6},
    {"aten::_scaled_dot_product_cudnn_attention_backward", Form::kAttention, 1, 14},
    {"flash_attn::_flash_attn_forward", Form::kAttentionByPosition, 0, 5},
    {"flash_attn::_flash_attn_backward", Form::kAttentionByPosition, 1, 11},
});

const MatrixOperator* find_operator(std::string_view name) {
  const auto* const found = std::ranges::find(kMatrixOperators, name, &MatrixOperator::name);
  return found == kMatrixOperators.end() ? nullptr : found;
}

using Sizes = std::span<const std::uint64_t>;

std::uint64_t product_of(Sizes sizes) {
  std::uint64_t product = 1;
  for (const std::uint64_t size : sizes) product = capped_product(product, size);
  return product;
}

// `elements` are those read and written.
MatrixWork work_of(OperatorClass op, std::vector<std::uint64_t> shape, std::uint64_t elements,
                   const Argument& operand) {
  return {
      capped_product(2, product_of(shape)),
      capped_product(elements, operand.type.bytes),
      {.dtype = operand.type.dtype.value_or(DataType::kFp32), .op = op, .shape = std::move(shape)}};
}

std::optional<MatrixWork> product_work(const Argument& a, const Argument& b, Form form) {
  if (a.shape.empty() || b.shape.empty()) return std::nullopt;
  const Sizes left = a.shape;
  const std::uint64_t batch =
      left.size() > 2 && b.shape.size() > 2 ? product_of(left.first(left.size() - 2)) : 1;
  const std::uint64_t rows =
      product_of(left.first(left.size() - 1)) / std::max<std::uint64_t>(batch, 1);
  std::uint64_t columns = b.shape.size() == 1 ? 1 : b.shape.back();
  if (form == Form::kLinear) columns = b.shape[0];
  return work_of(OperatorClass::kMatmul, {batch, rows, columns, left.back()},
                 a.elements + b.elements + product_of({{batch, rows, columns}}), a);
}

// The output's positions, over the whole batch. The arguments go on with stride, padding and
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

// As for the bundled models: what a causal mask hides is skipped, and the backward pass has five
// products to the forward's two.
std::optional<MatrixWork> attention_work(const Arguments& arguments, const MatrixOperator& op) {
  const Argument& q = arguments[op.first];
  const Argument& k = arguments[op.first + 1];
  const Argument& v = arguments[op.first + 2];
  if (q.shape.size() != 4 || k.shape.size() != 4 || v.shape.size() != 4) return std::nullopt;
  const std::size_t position = op.form == Form::kAttention ? 2 : 1;
  const std::uint64_t heads = capped_product(q.shape[0], q.shape[3 - position]);
  const std::uint64_t queries = q.shape[position];
  const std::uint64_t keys = k.shape[position];
  const std::uint64_t hidden =
      arguments[op.causal].number != 0 && queries > 1 ? std::min(queries, keys) : 0;
  const std::uint64_t twice_seen =
      2 * capped_product(queries, keys) - capped_product(hidden, hidden);
  MatrixWork work =
      work_of(OperatorClass::kAttention, {heads, queries, keys, q.shape[3]},
              (q.elements + k.elements + v.elements + product_of({{heads, queries, v.shape[3]}})) *
                  (1 + op.first),
              q);
  work.flops =
      product_of({{heads, twice_seen, q.shape[3] + v.shape[3]}}) * (op.first == 0 ? 2 : 5) / 2;
  return work;
}

}  // namespace

bool is_matrix_operator(std::string_view name) { return find_operator(name) != nullptr; }

std::optional<MatrixWork> matrix_work(std::string_view name, const Arguments& arguments) {
  const MatrixOperator& op = *find_operator(name);
  if (op.form == Form::kConvolution) return convolution_work(arguments, op.first);
  if (op.form >= Form::kAttention) return attention_work(arguments, op);
  return product_work(arguments[op.first], arguments[op.first + 1], op.form);
}

}  // namespace etforge::pytorch
