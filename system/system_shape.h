// Maps a job's NPUs onto the dimensions of a system's network.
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
