#pragma once

#include <array>
#include <vector>

#include "etforge/driver/simulate.h"
#include "etforge/trace/model_facts.h"

namespace etforge {

// What a rank holds from `time` until the next point.
struct MemoryPoint {
  Nanoseconds time = 0;
  std::array<Total, kMemoryKinds> by_kind{};

  Total total() const;
};

// The rank's allocations in program order, each at the start of the next compute node. Of each of
// `intervals` equal parts of its time, only the fullest and the last point are kept, so the peak is
// exact. Empty if its graph says nothing of memory.
std::vector<MemoryPoint> memory_curve(const Simulation& simulation, Rank rank,
                                      std::uint32_t intervals);

}  // namespace etforge
