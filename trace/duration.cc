#include "etforge/trace/duration.h"

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"

namespace etforge {

void refuse_duration(double nanoseconds) {
  constexpr double kDay = 24 * 3600 * kNanosecondsPerSecond;
  throw Error(code::kLimit,
              fmt::format("one node would take {:.4g} days, but a node may take at most {:g}",
                          nanoseconds / kDay, kLongestDuration / kDay),
              "check the units of the workload's sizes, and of the system's bandwidths and peaks");
}

}  // namespace etforge
