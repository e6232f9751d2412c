#include "etforge/analysis/calibrate/fit.h"

#include <algorithm>
#include <cmath>

namespace etforge {
namespace {

// A constant is determined if a factor of two in it changes some node's time by this much.
constexpr double kNotableChange = 0.05;
// A speed needs more, since its error grows with the nodes that it is later used for.
constexpr double kNotableForSpeed = 0.25;

std::vector<double> predictions(const FitParameter& constant, const System& system) {
  std::vector<double> times;
  times.reserve(constant.samples.size());
  for (const Sample* sample : constant.samples)
    times.push_back(std::max(sample->predicted(system), 1.0));
  return times;
}

bool differ_by(double share, std::span<const double> a, std::span<const double> b) {
  return !std::ranges::equal(a, b, [&](double x, double y) { return std::abs(y / x - 1) < share; });
}

// Poisson's deviance. It weighs a relative error by the time at stake, and for a pure factor it is
// least where the totals match.
double misfit(const FitParameter& constant, const System& system) {
  double sum = 0;
  for (const Sample* sample : constant.samples) {
    const double model = std::max(sample->predicted(system), 1.0);
    const double measured = std::max(sample->measured, 1.0);
    sum += sample->count * (model - measured - measured * std::log(model / measured));
  }
  return sum;
}

// A search tries thousands of values, so it looks at no more than some hundred samples.
FitParameter thinned(FitParameter constant) {
  constexpr std::size_t kMost = 500;
  const std::size_t step = divide_up(constant.samples.size(), kMost);
  std::size_t i = 0;
  std::erase_if(constant.samples, [&](const Sample*) { return i++ % step != 0; });
  return constant;
}

// The x from `least` to `most` with the lowest cost(x), on ever finer logarithmic grids. The cost
// has flat stretches, on which a bracketing search would lose its way.
double minimise(double least, double most, const std::function<double(double)>& cost) {
  double best = least;
  for (const int points : {40, 8, 8, 8, 8, 8}) {
    const double factor = std::pow(most / least, 1.0 / points);
    double lowest = INFINITY;
    for (int i = 0; i <= points; ++i) {
      const double x = least * std::pow(factor, i);
      if (const double each = cost(x); each < lowest) std::tie(lowest, best) = std::pair(each, x);
    }
    std::tie(least, most) =
        std::pair(std::max(best / factor, least), std::min(best * factor, most));
  }
  return best;
}

// Sets a speed so that its samples take as long in all as they did.
void match_total(const FitParameter& speed, System& system) {
  double& value = speed.in(system);
  for (double slow = speed.least, fast = speed.most; fast > slow * (1 + 1e-6);) {
    value = std::sqrt(slow * fast);
    double excess = 0;
    for (const Sample* sample : speed.samples)
      excess += sample->count * (sample->predicted(system) - sample->measured);
    (excess > 0 ? slow : fast) = value;
  }
}

}  // namespace

bool is_identifiable(const FitParameter& speed, System system) {
  const std::vector<double> before = predictions(speed, system);
  speed.in(system) /= 2;
  return differ_by(kNotableForSpeed, before, predictions(speed, system));
}

bool fit_beside(const FitParameter& constant, std::span<const FitParameter> speeds,
                System& system) {
  const FitParameter few = thinned(constant);
  std::vector<FitParameter> few_speeds;
  std::ranges::transform(speeds, std::back_inserter(few_speeds), thinned);
  const auto with = [&](double value) {
    System trial = system;
    constant.in(trial) = value;
    for (const FitParameter& speed : few_speeds) match_total(speed, trial);
    return trial;
  };
  const double best =
      minimise(constant.least, constant.most, [&](double x) { return misfit(few, with(x)); });
  // Next to nothing, a time is held against the system's own value.
  const std::vector<double> fitted = predictions(few, with(best));
  const double other = std::max(2 * best, constant.in(system));
  const bool is_determined = differ_by(kNotableChange, fitted, predictions(few, with(other)));
  if (is_determined) constant.in(system) = best;
  for (const FitParameter& speed : speeds) match_total(speed, system);
  return is_determined;
}

}  // namespace etforge
