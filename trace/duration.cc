#include "etforge/trace/duration.h"

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"

namespace etforge {

std::optional<Nanoseconds> parse_duration(const std::string& text) {
  const double time =
      parse_quantity(parse_double(text) ? text + "s" : text, measures::kTime).value_or(-1);
  if (time < 0) return std::nullopt;
  return static_cast<Nanoseconds>(std::min(time, static_cast<double>(kLongestDuration)));
}

void refuse_duration(double nanoseconds) {
  constexpr double kDay = 24 * 3600 * kNanosecondsPerSecond;
  throw Error(code::kLimit,
              fmt::format("one node would take {:.4g} days, but a node may take at most {:g}",
                          nanoseconds / kDay, kLongestDuration / kDay),
              "check the units of the workload's sizes, and of the system's bandwidths and peaks");
}

}  // namespace etforge
