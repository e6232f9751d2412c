#include "etforge/cost/kernel_formula.h"

#include <algorithm>
#include <cmath>

namespace etforge {
namespace {

// Each unit of the device works on one tile of the output at a time. Matrix instructions have at
// least kFragment rows and columns, and a deep product is also cut along its depth.
constexpr double kTile = 128;
constexpr double kFragment = 16;
constexpr double kTileDepth = 4096;
// `efficiency.attention` is that of heads with this many features or more.
constexpr double kFullHead = 128;

struct MatrixTimes {
  double computing = 0;  // With every unit busy.
  double tail = 0;       // While the first tiles load and the last ones finish.
};

double padding_of(double length) { return std::ceil(length / kFragment) * kFragment / length; }

double size_of(const Annotations& notes, std::size_t i) {
  return static_cast<double>(notes.shape[i]);
}

bool has_matrix_shape(const Annotations& notes) {
  return is_matrix(notes.op) && notes.shape.size() == 4 && std::ranges::count(notes.shape, 0U) == 0;
}

// The FLOPs a nanosecond of a very large operator of this class, if it computed in `dtype`.
double flop_rate(const Annotations& notes, DataType dtype, const System& system) {
  using enum OperatorClass;
  const Stack& stack = system.stack;
  if (!is_matrix(notes.op) && notes.op != kOther && notes.op != kScan) {
    // These classes run on the vector units, at the fp32 peak if the device gives one.
    const double vector_peak = system.device.peak(DataType::kFp32);
    return vector_peak > 0 ? vector_peak : std::ranges::max(system.device.peak_flops);
  }
  const bool is_narrow = dtype >= DataType::kFp8;
  double rate = system.device.peak(dtype) * (is_narrow ? stack.narrow_efficiency : 1);
  rate *= stack.efficiency_of(is_matrix(notes.op) ? notes.op : kMatmul);
  if (dtype == DataType::kFp4) rate *= stack.fp4_efficiency;
  // A rank with one expert runs a plain product.
  if (notes.is_grouped && (notes.shape.empty() || notes.shape[0] > 1))
    rate *= stack.grouped_efficiency;
  if (notes.op == kAttention && is_narrow) rate *= stack.fp8_attention_efficiency;
  if (notes.op == kAttention && notes.pass == Pass::kBackward)
    rate *= stack.attention_backward_efficiency;
  return rate;
}

// Whether a product in 16 bits reads too few bytes for weights of that width, and so unpacks them.
bool has_packed_weights(const Annotations& notes, double bytes) {
  if (notes.op != OperatorClass::kMatmul || notes.dtype > DataType::kFp16 || bytes == 0)
    return false;
  constexpr double kMostPackedBytes = 1.5;
  const double activations = 2 * size_of(notes, 1) * (size_of(notes, 2) + size_of(notes, 3));
  return bytes / size_of(notes, 0) <
         activations + kMostPackedBytes * size_of(notes, 2) * size_of(notes, 3);
}

double memory_share(const Annotations& notes, const Stack& stack) {
  if (!is_matrix(notes.op)) return stack.efficiency_of(notes.op);
  if (notes.op != OperatorClass::kMatmul) return stack.memory_efficiency;
  return stack.memory_efficiency *
         (notes.is_grouped ? stack.grouped_memory_efficiency : stack.product_memory_efficiency) *
         (notes.dtype == DataType::kFp4 ? stack.fp4_memory_efficiency : 1);
}

// A tile's fixed cost is in loading and storing, which a narrow type does not speed up.
double ramp_rate(double rate, double bf16_rate) {
  return bf16_rate > 0 ? std::min(rate, bf16_rate) : rate;
}

MatrixTimes product_times(const Annotations& notes, double flops, double rate, double bf16_rate,
                          const System& system) {
  const double depth = size_of(notes, 3);
  const double ramp = system.stack.matmul_ramp;
  const double rows = size_of(notes, 1);
  const double columns = size_of(notes, 2);
  const double padded = flops * padding_of(rows) * padding_of(columns);
  // A unit with a small tile waits for memory, and so is no quicker than with a whole one in bf16.
  const double area = std::min(rows, kTile) * std::min(columns, kTile);
  const double tile =
      2 * (std::min(depth, kTileDepth) + ramp) *
      std::max(area / rate, bf16_rate > 0 ? kTile * kTile / std::max(rate, bf16_rate) : 0);
  // A recorded product may have run as several kernels, which share its FLOPs.
  const double share = std::min(flops / (2 * size_of(notes, 0) * rows * columns * depth), 1.0);
  const double all_ramps = ramp + (notes.is_grouped ? system.stack.grouped_ramp : 0);
  return {padded * (1 / rate + all_ramps / depth / ramp_rate(rate, bf16_rate)),
          share * system.stack.matmul_tail * system.device.units * tile};
}

MatrixTimes attention_times(const Annotations& notes, double flops, double rate, double bf16_rate,
                            const System& system) {
  const Stack& stack = system.stack;
  const auto& [heads, kv_heads, window] = notes.attention;
  const double queries = size_of(notes, 1);
  const double keys = size_of(notes, 2);
  // The heads that share keys also share a tile.
  const double sharers = kv_heads > 0 && heads > kv_heads
                             ? static_cast<double>(heads) / static_cast<double>(kv_heads)
                             : 1;
  const double rows = queries * sharers;
  // Under a causal mask a query sees half of the keys, so a window counts as twice its length.
  const double depth = window > 0 ? std::min(keys, 2 * static_cast<double>(window)) : keys;
  // A small head has fewer FLOPs for each score, but the same softmax and fixed cost.
  const double features = std::min(size_of(notes, 3), kFullHead);
  const double scores = flops * padding_of(rows) * kFullHead / features;
  const double score_cost =
      (features * padding_of(features) + stack.softmax_width) / (kFullHead + stack.softmax_width);
  const double computing =
      scores * (score_cost / rate + stack.attention_ramp / depth / ramp_rate(rate, bf16_rate));

  // With few queries, as in decoding, the kernel shares the keys out among all units.
  const bool splits_keys = queries == 1 || (queries <= kTile && queries < keys);
  const double tiles =
      std::max(size_of(notes, 0) / sharers, 1.0) * std::max(rows * padding_of(rows) / kTile, 1.0);
  const double tail =
      splits_keys ? 0 : stack.attention_tail * system.device.units * computing / tiles;
  return {computing, stack.attention_setup_time + tail};
}

// The longer of two times, and up to 26% more where they are equal: near that point, a kernel can
// keep neither the memory nor the matrix units busy all the time.
double overlapped(double a, double b) { return std::cbrt(a * a * a + b * b * b); }

}  // namespace

double formula_time(const Annotations& notes, double flops, double bytes, const System& system) {
  const Stack& stack = system.stack;
  const double moving = bytes / (system.device.memory_bandwidth * memory_share(notes, stack));
  if (flops == 0) return stack.launch_time + moving;
  const double rate = flop_rate(notes, notes.dtype, system);
  if (rate == 0) return INFINITY;
  if (!has_matrix_shape(notes)) return stack.launch_time + std::max(flops / rate, moving);

  // An older device has only fp16.
  const double bf16_rate = flop_rate(
      notes, system.device.peak(DataType::kBf16) > 0 ? DataType::kBf16 : DataType::kFp16, system);
  MatrixTimes times = notes.op == OperatorClass::kAttention
                          ? attention_times(notes, flops, rate, bf16_rate, system)
                          : product_times(notes, flops, rate, bf16_rate, system);
  if (has_packed_weights(notes, bytes)) times.computing /= stack.packed_efficiency;
  return stack.launch_time + times.tail + overlapped(times.computing, moving);
}

}  // namespace etforge
