// How much of a recorded run's computing has no known FLOPs.
#pragma once

#include <string>

#include "etforge/base/json.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

// Totals over all ranks. They count a rank's device compute nodes, or its host's if it has none.
struct UnknownWork {
  Total nodes = 0;
  Total time = 0;
  Total compute_time = 0;  // Of all compute nodes. 0 if there are no unknown ones.

  // 0 if the run has no times.
  double share() const {
    return compute_time == 0 ? 0 : static_cast<double>(time) / static_cast<double>(compute_time);
  }
  // Such as "74.1% of the compute time", or "3 nodes" without times.
  std::string text() const;
  Json to_json() const;
  bool operator==(const UnknownWork&) const = default;
};

UnknownWork find_unknown_work(const TraceSet& set);

// Formats `share` as a percentage. A positive share never appears as "0.0%".
std::string format_percentage(double share);

}  // namespace etforge
