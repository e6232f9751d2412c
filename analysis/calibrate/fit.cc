#include "etforge/analysis/calibrate/fit.h"

#include <algorithm>
#include <cmath>

namespace etforge {
namespace {

// A parameter is identifiable if a factor of two in it changes some node's time by this share.
constexpr double kNotableChange = 0.05;
// A speed needs a larger change, since its error grows with the size of the nodes it predicts.
constexpr double kNotableForSpeed = 0.25;

std::vector<double> predictions(const FitParameter& parameter, const System& system) {
  std::vector<double> times;
  times.reserve(parameter.samples.size());
  for (const Sample* sample : parameter.samples)
    times.push_back(std::max(sample->predicted(system), 1.0));
  return times;
}

bool differ_by(double share, std::span<const double> a, std::span<const double> b) {
  return !std::ranges::equal(a, b, [&](double x, double y) { return std::abs(y / x - 1) < share; });
}

// Returns the Poisson deviance. It weighs each relative error by the node's time, and for a pure
// scale factor it is smallest where the totals match.
double misfit(const FitParameter& parameter, const System& system) {
  double sum = 0;
  for (const Sample* sample : parameter.samples) {
    const double model = std::max(sample->predicted(system), 1.0);
    const double measured = std::max(sample->measured, 1.0);
    sum += sample->count * (model - measured - measured * std::log(model / measured));
  }
  return sum;
}

// Keeps an even subset of the samples, since a search evaluates them thousands of times.
FitParameter thinned(FitParameter parameter) {
  constexpr std::size_t kMost = 500;
  const std::size_t step = divide_up(parameter.samples.size(), kMost);
  std::size_t i = 0;
  std::erase_if(parameter.samples, [&](const Sample*) { return i++ % step != 0; });
  return parameter;
}

// Returns the x from `least` to `most` with the lowest cost(x), searching ever finer logarithmic
// grids. The cost has flat stretches, on which a bracketing search would fail.
double minimise(double least, double most, const std::function<double(double)>& cost) {
  double best = least;
  for (const int points : {40, 8, 8, 8, 8, 8}) {
    const double factor = std::pow(most / least, 1.0 / points);
    double lowest = INFINITY;
    for (int i = 0; i <= points; ++i) {
      const double x = least * std::pow(factor, i);
      const double cost_at_x = cost(x);
      if (cost_at_x < lowest) {
        lowest = cost_at_x;
        best = x;
      }
    }
    least = std::max(best / factor, least);
    most = std::min(best * factor, most);
  }
  return best;
}

// Bisects for the speed at which the samples' total predicted time equals the measured one.
void match_total(const FitParameter& speed, System& system) {
  double& value = speed.in(system);
  for (double slow = speed.least, fast = speed.most; fast > slow * (1 + 1e-6);) {
    value = std::sqrt(slow * fast);
    double excess = 0;
    for (const Sample* sample : speed.samples)
      excess += sample->count * (sample->predicted(system) - sample->measured);
    if (excess > 0) {
      slow = value;
    } else {
      fast = value;
    }
  }
}

}  // namespace

bool is_identifiable(const FitParameter& speed, System system) {
  const std::vector<double> before = predictions(speed, system);
  speed.in(system) /= 2;
  return differ_by(kNotableForSpeed, before, predictions(speed, system));
}

bool fit_beside(const FitParameter& parameter, std::span<const FitParameter> speeds,
                System& system) {
  const FitParameter few = thinned(parameter);
  std::vector<FitParameter> few_speeds;
  std::ranges::transform(speeds, std::back_inserter(few_speeds), thinned);
  const auto with = [&](double value) {
    System trial = system;
    parameter.in(trial) = value;
    for (const FitParameter& speed : few_speeds) match_total(speed, trial);
    return trial;
  };
  const double best =
      minimise(parameter.least, parameter.most, [&](double x) { return misfit(few, with(x)); });
  // Doubling a value near zero changes nothing, so use the system's own value if that is larger.
  const std::vector<double> fitted = predictions(few, with(best));
  const double other = std::max(2 * best, parameter.in(system));
  const bool is_determined = differ_by(kNotableChange, fitted, predictions(few, with(other)));
  if (is_determined) parameter.in(system) = best;
  for (const FitParameter& speed : speeds) match_total(speed, system);
  return is_determined;
}

}  // namespace etforge
