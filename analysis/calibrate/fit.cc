#include "etforge/analysis/calibrate/fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "etforge/analysis/calibrate/least_squares.h"

namespace etforge {
namespace {

// A parameter is identifiable if a factor of two in it changes some node's time by this share.
constexpr double kNotableChange = 0.05;
// A speed needs a larger change, since its error grows with the size of the nodes it predicts.
constexpr double kNotableForSpeed = 0.25;
constexpr double kUsualOverhead = 1000;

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

// Returns residuals whose squares add up to the Poisson deviance. It weighs each relative error by
// the node's time, and for a pure scale factor it is smallest where the totals match.
std::vector<double> misfits(const FitParameter& parameter, const System& system) {
  std::vector<double> residuals = predictions(parameter, system);
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    const Sample& sample = *parameter.samples[i];
    const double measured = std::max(sample.measured, 1.0);
    const double excess = residuals[i] / measured - 1;
    const double deviance = sample.count * measured * (excess - std::log1p(excess));
    residuals[i] = std::copysign(std::sqrt(std::max(deviance, 0.0)), excess);
  }
  return residuals;
}

double deviance_of(const std::vector<double>& residuals) {
  return std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0);
}

// Keeps an even subset of the samples, since a search evaluates them thousands of times.
FitParameter thinned(FitParameter parameter) {
  constexpr std::size_t kMost = 500;
  const std::size_t step = divide_up(parameter.samples.size(), kMost);
  std::size_t i = 0;
  std::erase_if(parameter.samples, [&](const Sample*) { return i++ % step != 0; });
  return parameter;
}

// Fits the parameter's logarithm, since its range spans many orders of magnitude.
double fit_value(const FitParameter& parameter, double start,
                 const std::function<std::vector<double>(double)>& residuals) {
  const BoundedValue bounded{std::log(std::max(start, parameter.least)), std::log(parameter.least),
                             std::log(parameter.most)};
  const double found = std::exp(least_squares({bounded}, [&](const std::vector<double>& values) {
    return residuals(std::exp(values[0]));
  })[0]);
  // A search only comes near a bound, and callers must know when the best value lies beyond it.
  return std::ranges::min({found, parameter.most}, {},
                          [&](double value) { return deviance_of(residuals(value)); });
}

// Sets each speed so that its samples' total predicted time equals the measured one.
void match_totals(std::span<const FitParameter> speeds, System& system) {
  // A product's time depends on the memory's speed as well as its own, so go round again.
  for (int round = 0; round < 2; ++round) {
    for (const FitParameter& speed : speeds) {
      double& value = speed.in(system);
      // Start on the slow side: a speed that is too high may no longer decide any node's time.
      value = fit_value(speed, value / 2, [&](double trial) {
        value = trial;
        double predicted = 0;
        double measured = 0;
        for (const Sample* sample : speed.samples) {
          predicted += sample->count * std::max(sample->predicted(system), 1.0);
          measured += sample->count * std::max(sample->measured, 1.0);
        }
        return std::vector{measured > 0 ? std::log(predicted / measured) : 0};
      });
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
    match_totals(few_speeds, trial);
    return trial;
  };
  const auto residuals = [&](double value) { return misfits(few, with(value)); };
  const auto deviance = [&](double value) { return deviance_of(residuals(value)); };
  // The deviance is flat near an overhead of zero, so a search stops short of that bound. It can
  // have a second minimum where the overhead explains most nodes.
  const double start = std::max(parameter.in(system), kUsualOverhead);
  const double best = std::ranges::min({parameter.least, fit_value(parameter, start, residuals),
                                        fit_value(parameter, 30 * start, residuals)},
                                       {}, deviance);
  // Doubling a value near zero changes nothing, so use the system's own value if that is larger.
  const std::vector<double> fitted = predictions(few, with(best));
  const double other = std::max(2 * best, parameter.in(system));
  const bool is_determined = differ_by(kNotableChange, fitted, predictions(few, with(other)));
  if (is_determined) parameter.in(system) = best;
  match_totals(speeds, system);
  return is_determined;
}

bool fit_ramp(const FitParameter& ramp, const FitParameter& overhead,
              std::span<const FitParameter> speeds, System& system) {
  // Three parameters would fit any three sizes.
  constexpr std::size_t kFewestSizes = 5;
  constexpr double kMostOfDeviance = 0.5;
  std::set<std::pair<Flops, Bytes>> sizes;
  for (const Sample* sample : ramp.samples) sizes.emplace(sample->node->flops, sample->node->bytes);
  if (sizes.size() < kFewestSizes) return false;

  const FitParameter few = thinned(overhead);
  std::vector<FitParameter> few_speeds;
  std::ranges::transform(speeds, std::back_inserter(few_speeds), thinned);
  const auto with = [&](const std::vector<double>& logarithms) {
    System trial = system;
    ramp.in(trial) = std::exp(logarithms[0]);
    overhead.in(trial) = std::exp(logarithms[1]);
    match_totals(few_speeds, trial);
    return trial;
  };
  const auto bounded = [&](const FitParameter& parameter, double least_start) {
    return BoundedValue{std::log(std::max(parameter.in(system), least_start)),
                        std::log(parameter.least), std::log(parameter.most)};
  };
  const System fitted = with(
      least_squares({bounded(ramp, ramp.least), bounded(overhead, kUsualOverhead)},
                    [&](const std::vector<double>& values) { return misfits(few, with(values)); }));
  if (deviance_of(misfits(few, fitted)) > kMostOfDeviance * deviance_of(misfits(few, system)) ||
      !differ_by(kNotableChange, predictions(few, system), predictions(few, fitted)))
    return false;
  system = fitted;
  match_totals(speeds, system);
  return true;
}

}  // namespace etforge
