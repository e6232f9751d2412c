// Estimates a kernel's time from its work and its shape.
//
// An operator without the shape of a product follows the roofline:
//
//   time = launch_time + max(flops / rate, bytes / (memory_bandwidth × efficiency))
//
// A `compute` without a `kind`, and a `scan`, have the rate of a large product. The other classes
// run at the fp32 peak. For products, convolutions and attention,
//
//   time = launch_time + tail + ∛(computing³ + moving³)
//
// where `moving` is the bytes over the bandwidth. The cube root is the longer of the two, and 26%
// more where they are equal. Units work on tiles of 128 × 128, and rows and columns are padded to
// 16.
//
// For a product of depth k:
// - `computing`: flops / rate × (1 + `matmul_ramp` / k).
// - `tail`: `matmul_tail` times one unit's time for a tile, which is at most 4,096 deep.
// For attention:
// - `computing`: flops / rate × (1 + `attention_ramp` / keys). A head of d < 128 features costs (d
//   + `softmax_width`) / (128 + `softmax_width`) of a full one.
// - `tail`: `attention_setup_time`, and `attention_tail` times one unit's time for a tile. Decoding
//   has only the first.
//
// A ramp takes as long in a narrow type as in bf16.
#pragma once

#include "etforge/system/system.h"

namespace etforge {

// The time in nanoseconds. It is infinite if there are FLOPs in a type that the device lacks.
double formula_time(const Annotations& notes, double flops, double bytes, const System& system);

}  // namespace etforge
