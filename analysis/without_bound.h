#pragma once

#include "etforge/analysis/breakdown.h"

namespace etforge {

// A finished run of the builtin engine, with all that it takes to run it again.
struct FinishedRun {
  const Simulation& simulation;
  const Breakdown& breakdown;
  System system;  // As it ran, so with the share that --host left.
  FoldOptions folding;

  // Simulates the run without one of its bounds, and returns the time of a step. Throws Error.
  Nanoseconds step_time_without(Bound bound) const;
  // The same for the host, but only if it is the chief bound.
  std::optional<Nanoseconds> step_time_without_bounding_host() const;
  // Adds `bound_by` and `summary`, which is the sentence that says what bounds the step. If that is
  // the host, it also simulates and adds `step_time_without_host_ns`.
  void add_summary(Json& json) const;
};

}  // namespace etforge
