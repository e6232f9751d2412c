// Fits constants through the cost models themselves, so that no formula stands twice.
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

// Whether halving the constant, a speed, makes any of its samples notably slower.
bool is_identifiable(const FitParameter& speed, System system);

// Sets a constant so that each of its samples comes closest. For every value, the speeds are set so
// that their samples take as long in all as they did. Returns false, and keeps its value, if the
// samples cannot tell it from those speeds.
bool fit_beside(const FitParameter& constant, std::span<const FitParameter> speeds, System& system);

}  // namespace etforge
