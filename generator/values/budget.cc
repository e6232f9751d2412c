#include "etforge/generator/values/budget.h"

#include <fmt/format.h>

#include "etforge/base/cancellation.h"

namespace etforge::language {

void Budget::refill() {
  constexpr std::int64_t kPortion = 1'000'000;
  check_cancelled();
  later_steps_ += steps_left_;
  if (later_steps_ < 0) {
    exceed_limit("the workload takes too many steps to evaluate; a loop may never end", "max_steps",
                 limits_.max_steps);
  }
  steps_left_ = std::min(later_steps_, kPortion);
  later_steps_ -= steps_left_;
}

void Budget::foresee_loop(std::int64_t rounds) const {
  if (rounds > steps_left_ + later_steps_) {
    exceed_limit(fmt::format("a loop of {} rounds takes too many steps", format_count(rounds)),
                 "max_steps", limits_.max_steps);
  }
}

void Budget::allot_items(Total count) {
  constexpr std::int64_t kStepsAnItem = 8;
  if (count > limits_.max_nodes) {
    exceed_limit(fmt::format("a list of {} is too long", count_of(count, "item")), "max_nodes",
                 limits_.max_nodes);
  }
  spend(static_cast<std::int64_t>(count) * kStepsAnItem);
}

void Budget::allot_text(Total bytes) {
  if (bytes > limits_.max_bytes)
    exceed_limit("a string has too many bytes", "max_bytes", limits_.max_bytes);
  spend(static_cast<std::int64_t>(bytes / 2));
}

}  // namespace etforge::language
