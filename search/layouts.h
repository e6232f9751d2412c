// The layouts that a workload's search file offers, best first.
//
// Layouts with similar settings exceed their bounds by similar factors, so the trials so far decide
// which is tried next. Only a bound ever drops a layout, and none does once a trial has been over
// 1% quicker than its bound.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "etforge/base/progress.h"
#include "etforge/driver/simulate.h"
#include "etforge/input/input.h"

namespace etforge {

struct Configuration {
  Settings settings;
  // Lower bounds, which are 0 if nothing is known.
  Nanoseconds least_time = 0;  // Of one step.
  Total least_memory = 0;      // With the stack's reserve.
  std::string refusal;         // Why it is rejected without a trial, if it is.
  bool is_too_large = false;   // Whether that reason is the device's memory.
};

// Gives the layouts in order of their bounds, but for the first, and opens a branch only when its
// turn comes. The order does not depend on the cutoffs or the threads. Throws Error.
class LayoutQueue {
 public:
  // The bounds hold for `engine`. `on_work` is called now and then while branches are opened.
  LayoutQueue(const std::string& name, const InputOptions& options, EngineKind engine,
              std::function<void()> on_work = {});
  ~LayoutQueue();

  // Empty once all that is left is slower than `cutoff`.
  std::optional<Configuration> next(Nanoseconds cutoff = INT64_MAX);

  // These count a branch as one. The first counts what next() has yet to give, and the second what
  // would be left if next() had been called with this cutoff until it was empty.
  std::size_t count_within(Nanoseconds cutoff) const;
  std::size_t count_beyond(Nanoseconds cutoff) const;
  // The lowest bound of all that is left, of which there must be some.
  Nanoseconds least_time() const;
  // How many probes the branches have used so far, and how much they have offered.
  std::size_t probes() const;
  std::size_t offers() const;
  // The parameters that matter to the layout, but are not varied.
  std::vector<std::string> held_fixed() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace etforge
