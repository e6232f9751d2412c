// Fits parameters by calling the cost models themselves, so that no formula is duplicated.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "etforge/analysis/calibrate/samples.h"

namespace etforge {

struct FitParameter {
  std::string key;  // As in a system file.
  std::function<double&(System&)> in;
  double least = 0;  // Above 0.
  double most = 0;
  std::vector<const Sample*> samples;
};

// Whether halving `speed` makes any of its samples notably slower.
bool is_identifiable(const FitParameter& speed, System system);

// Sets `parameter` to the value that best predicts its samples. For each value tried, `speeds` are
// refitted to match their samples' total time. Returns false, and leaves `parameter` unchanged, if
// the samples cannot separate its effect from that of the speeds.
bool fit_beside(const FitParameter& parameter, std::span<const FitParameter> speeds,
                System& system);

// Refits `ramp` together with `overhead`, which has the samples, and the speeds. Returns false, and
// changes nothing, unless their sizes vary so that this predicts them much better.
bool fit_ramp(const FitParameter& ramp, const FitParameter& overhead,
              std::span<const FitParameter> speeds, System& system);

}  // namespace etforge
