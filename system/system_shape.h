// Maps a job's NPUs onto the dimensions of a system's network.
//
// - By default: the job fills the system's dimensions from the inside. A smaller job uses part of
//   one. A larger one must fill it evenly, or take an equal part of each block where there is a
//   `granularity`: 256 NPUs on `gb200-nvl72` are 64x4. Recordings and traces have a fixed size, so
//   they may take any part.
// - By default, on a TPU: the most compact slice, such as 4x8x8, and beyond a pod several equal
//   ones. Only slices of whole 4x4x4 cubes wrap around, and on `tpu-v6e` only sides of 16.
// - `--dims 8x4x2`: just that. It is a warning if this joins more NPUs by fast links than the
//   system does, unless `system.network.<i>.size` says that such hardware is meant.
// - `--num_dims D`: the system's inner sizes, for as long as they leave each further dimension two
//   NPUs or more; the rest is factored evenly. On `dgx-h100`, 64 NPUs in three dimensions are 8x4x2
//   and 16 are 4x2x2.
#pragma once

#include <optional>
#include <string>

#include "etforge/system/system.h"

namespace etforge {

struct ShapeRequest {
  std::optional<Shape> dims;
  std::optional<std::size_t> num_dims;
  // Whether the NPU count is fixed, as in a recording, so that the job may take part of each node.
  bool takes_any_count = false;
};

// Gives every dimension its size for a job of `num_npus`. Returns a sentence for the user if that
// leaves NPUs unused. Throws Error.
std::string settle_shape(System& system, Rank num_npus, const ShapeRequest& request);

// A warning if the shape that was asked for joins more NPUs by fast links than the system does.
Diagnostics check_requested_shape(const System& system, const Shape& shape);

// The largest divisor of `number` that is at most `most` and a multiple of `unit`; 0 if none is.
Rank largest_divisor(Rank number, Rank most, Rank unit = 1);

}  // namespace etforge
