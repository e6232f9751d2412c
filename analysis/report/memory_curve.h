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

// Returns the rank's memory over time. Each allocation counts from the start of the next compute
// node. Only the highest and the last point in each of `intervals` equal parts are kept, so the
// peak is exact. Empty if the graph has no memory events.
std::vector<MemoryPoint> memory_curve(const Simulation& simulation, Rank rank,
                                      std::uint32_t intervals);

}  // namespace etforge
