#pragma once

#include <algorithm>
#include <cstdint>

#include "etforge/base/limits.h"
#include "etforge/base/units.h"

namespace etforge::language {

// The work that one rank's evaluation may still do. Throws Error at a limit.
class Budget {
 public:
  explicit Budget(const Limits& limits)
      : limits_(limits),
        later_steps_(
            static_cast<std::int64_t>(std::min<std::uint64_t>(limits.max_steps, INT64_MAX))) {}

  const Limits& limits() const { return limits_; }
  void spend(std::int64_t steps) {
    steps_left_ -= steps;
    if (steps_left_ < 0) refill();
  }
  // Throws at once if a loop has more rounds than there are steps left.
  void foresee_loop(std::int64_t rounds) const;
  // Call these before making a list or a string. Memory costs steps, so max_steps bounds it too.
  void allot_items(Total count);
  void allot_text(Total bytes);
  // Call this before scanning a string. A short one costs nothing.
  void scan_text(std::size_t bytes) { spend(static_cast<std::int64_t>(bytes / 8)); }

 private:
  // Steps are handed out in portions, and each new portion looks for a cancellation.
  void refill();

  const Limits& limits_;
  std::int64_t later_steps_;
  std::int64_t steps_left_ = 0;  // Of this portion.
};

}  // namespace etforge::language
