#include "etforge/analysis/calibrate/fitter.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/analysis/calibrate/fit.h"

namespace etforge {
namespace {

// The range is wide enough to fit a CPU's run to a GPU's device file.
constexpr double kLeastShare = 1e-6;
constexpr double kShortestOverhead = 1;
constexpr double kLongestOverhead = 1e8;
constexpr double kLongestRamp = 1e5;  // Of a product, in steps along its depth.

using SampleFilter = std::function<bool(const Sample&)>;

// Work without an operator class is timed as a matrix product, or by its bytes if it has no FLOPs.
OperatorClass timed_as(const Sample& sample) {
  return sample.notes.op == OperatorClass::kOther && sample.node->flops > 0 ? OperatorClass::kMatmul
                                                                            : sample.notes.op;
}

bool is_narrow(const Sample& sample) {
  return is_matrix(timed_as(sample)) && sample.notes.dtype >= DataType::kFp8;
}

class Fitter {
 public:
  Fitter(const Samples& samples, Calibration& result)
      : samples_(samples), result_(result), system_(result.system), base_(result.system) {}

  void fit_device() {
    std::vector<FitParameter> speeds;
    const auto add_speed = [&](FitParameter speed, const SampleFilter& keep) {
      if (std::optional<FitParameter> chosen = choose_speed(
              std::move(speed),
              [&](const Sample& sample) { return sample.is_compute() && keep(sample); }))
        speeds.push_back(std::move(*chosen));
    };
    // Set each class's efficiency explicitly, so that fitting `memory` leaves absent classes alone.
    for (unsigned i = 1; i < kOperatorClasses; ++i)
      system_.stack.efficiency.at(i) = base_.stack.efficiency_of(static_cast<OperatorClass>(i));
    base_ = system_;
    add_speed(
        {"device.efficiency.memory",
         [](System& system) -> double& { return system.stack.memory_efficiency; }, kLeastShare, 1},
        [&](const Sample& sample) { return follows_memory(sample); });
    for (unsigned i = 1; i < kOperatorClasses; ++i) {
      const auto op = static_cast<OperatorClass>(i);
      add_speed({fmt::format("device.efficiency.{}", name_of(op)),
                 [i](System& system) -> double& { return system.stack.efficiency.at(i); },
                 kLeastShare, 1},
                [&](const Sample& sample) {
                  return timed_as(sample) == op && !is_narrow(sample) && !follows_memory(sample);
                });
    }
    add_speed(
        {"device.efficiency.narrow",
         [](System& system) -> double& { return system.stack.narrow_efficiency; }, kLeastShare, 1},
        [&](const Sample& sample) { return is_narrow(sample) && !follows_memory(sample); });
    const FitParameter launch{
        "device.launch_time", [](System& system) -> double& { return system.stack.launch_time; },
        kShortestOverhead, kLongestOverhead, with_lone(samples_of(speeds), &Sample::is_compute)};
    const bool has_launch = fit_beside(launch, speeds, system_);
    const FitParameter ramp{
        "device.matmul_ramp", [](System& system) -> double& { return system.stack.matmul_ramp; }, 1,
        kLongestRamp, with_lone({}, [](const Sample& sample) {
          return sample.is_compute() && sample.notes.op == OperatorClass::kMatmul;
        })};
    const bool has_ramp = has_launch && fit_ramp(ramp, launch, speeds, system_);
    for (const FitParameter& speed : speeds) conclude_speed(speed);
    if (has_ramp) conclude(ramp, true, {});
    conclude(launch, has_launch, "it takes both short and long nodes");
    for (unsigned i = 1; i < kOperatorClasses; ++i) {
      const auto op = static_cast<OperatorClass>(i);
      if (!is_matrix(op)) keep(fmt::format("device.efficiency.{}", name_of(op)));
    }
  }

  void fit_network() {
    bool is_first = true;
    for (std::size_t d = 0; d < system_.network.size(); ++d) {
      const SampleFilter crosses = [d](const Sample& sample) {
        return !sample.is_compute() && sample.dimension() == d;
      };
      const std::vector<const Sample*> all = select(crosses);
      if (all.empty()) {
        result_.undetermined.push_back(
            {fmt::format("network.{}", d), "no timed transfer crosses it"});
        continue;
      }
      const double rated = system_.network[d].link.bandwidth;
      std::vector<FitParameter> speeds;
      if (std::optional<FitParameter> speed = choose_speed(
              {fmt::format("network.{}.bandwidth", d),
               [d](System& system) -> double& { return system.network[d].link.bandwidth; },
               rated* kLeastShare, rated * 1000},
              crosses))
        speeds.push_back(std::move(*speed));
      FitParameter latency{
          fmt::format("network.{}.latency", d),
          [d](System& system) -> double& { return system.network[d].link.latency; },
          kShortestOverhead, kLongestOverhead, with_lone(samples_of(speeds), crosses)};
      if (latency.samples.empty()) latency.samples = all;
      bool has_latency = fit_beside(latency, speeds, system_);
      const FitParameter ramp{fmt::format("network.{}.ramp", d),
                              [d](System& system) -> double& { return system.network[d].ramp; },
                              kShortestOverhead, kLongestOverhead, latency.samples};
      if (!speeds.empty() && fit_ramp(ramp, latency, speeds, system_)) {
        conclude(ramp, true, {});
        has_latency = true;
      }
      // A latency at its lower bound means that transfers beat the assumed launch time, so fit
      // that. Do so only in the first dimension, since a later change would undo earlier fits.
      if (std::exchange(is_first, false) && has_latency &&
          latency.in(system_) < 2 * kShortestOverhead) {
        FitParameter launch = latency;
        launch.key = "device.communication_launch_time";
        launch.in = [](System& system) -> double& {
          return system.stack.communication_launch_time;
        };
        if (fit_beside(launch, speeds, system_)) conclude(launch, true, {});
      }
      for (const FitParameter& speed : speeds) conclude_speed(speed);
      conclude(latency, has_latency, "it takes both small and large transfers");
    }
  }

 private:
  std::vector<const Sample*> select(const SampleFilter& keep) const {
    std::vector<const Sample*> chosen;
    for (const Sample& sample : samples_.all) {
      if (!sample.is_held_out && !sample.is_in_table && keep(sample)) chosen.push_back(&sample);
    }
    return chosen;
  }

  static std::vector<const Sample*> samples_of(std::span<const FitParameter> parameters) {
    std::vector<const Sample*> all;
    for (const FitParameter& parameter : parameters)
      all.insert(all.end(), parameter.samples.begin(), parameter.samples.end());
    std::ranges::sort(all);
    return all;
  }

  // Returns `chosen`, which must be sorted, plus the samples that pass `more` and ran alone.
  std::vector<const Sample*> with_lone(const std::vector<const Sample*>& chosen,
                                       const SampleFilter& more) const {
    return select([&](const Sample& sample) {
      return std::ranges::binary_search(chosen, &sample) || (sample.ran_alone && more(sample));
    });
  }

  // Whether `efficiency.memory` decides most of the sample's time on the initial system.
  bool follows_memory(const Sample& sample) const {
    System slower = base_;
    slower.stack.memory_efficiency /= 2;
    return sample.predicted(slower) > sample.predicted(base_) * 7 / 4;
  }

  // A product that would take about a launch's time at the peak says little of a large one's speed.
  bool has_only_small_products(const std::vector<const Sample*>& samples) const {
    return std::ranges::all_of(samples, [&](const Sample* sample) {
      return sample->is_compute() && is_matrix(sample->notes.op) && !follows_memory(*sample) &&
             !samples_.is_on_host &&
             static_cast<double>(sample->node->flops) <
                 2 * base_.stack.launch_time * base_.device.peak(sample->notes.dtype);
    });
  }

  static double time_of(const std::vector<const Sample*>& samples) {
    double time = 0;
    for (const Sample* sample : samples) time += sample->count * sample->measured;
    return time;
  }

  // Returns the measured time divided by the prediction of the initial system.
  double slowness_of(const std::vector<const Sample*>& samples) const {
    double predicted = 0;
    for (const Sample* sample : samples) predicted += sample->count * sample->predicted(base_);
    return time_of(samples) / std::max(predicted, 1.0);
  }

  // Gives a speed the samples that ran alone, or all if those are unrepresentative. It tests
  // identifiability before the fit, since a low enough speed would explain even the tiniest node.
  std::optional<FitParameter> choose_speed(FitParameter speed, const SampleFilter& keep) {
    speed.samples = with_lone({}, keep);
    const std::vector<const Sample*> all = select(keep);
    // Overlap can only slow a kernel. If those that ran alone are slower than average, they are
    // unrepresentative, so use all samples.
    if (!is_identifiable(speed, system_) || time_of(speed.samples) < time_of(all) / 4 ||
        slowness_of(speed.samples) > 1.5 * slowness_of(all))
      speed.samples = all;
    if (is_identifiable(speed, system_) && !has_only_small_products(speed.samples)) return speed;
    conclude(speed, false, "its nodes are too small, or bound by something else");
    return std::nullopt;
  }

  // Makes a constant's present value a key of the device, so that the system's file has it.
  void keep(const std::string& key) { system_.set(key, system_.get(key)); }

  void conclude_speed(const FitParameter& speed) {
    const bool matters = is_identifiable(speed, system_);
    const bool is_beyond_peak = matters && speed.most == 1 && speed.in(system_) >= 1;
    if (!matters || is_beyond_peak) speed.in(system_) = speed.in(base_);
    conclude(speed, matters && !is_beyond_peak,
             matters ? "it would have to be above 1" : "its nodes are bound by something else");
    if (!is_beyond_peak) return;
    result_.findings.push_back(as_warning(
        {code::kBeyondPeak,
         fmt::format("{} would have to be above 1: the run was faster than the device {} can be",
                     speed.key, base_.device.name),
         "name the run's hardware with --system; if fp32 ran as tf32, raise "
         "system.device.peak_flops.fp32"}));
  }

  void conclude(const FitParameter& parameter, bool is_determined, std::string reason) {
    if (!is_determined) {
      result_.undetermined.push_back(
          {parameter.key, parameter.samples.empty()
                              ? "no such node has both a time and FLOPs or bytes"
                              : std::move(reason)});
      return;
    }
    double& value = parameter.in(system_);
    value = parse_double(fmt::format("{:.4g}", value)).value_or(value);
    if (parameter.key.starts_with("device.")) keep(parameter.key);
    Calibration::Fitted fitted{parameter.key, base_.get(parameter.key), system_.get(parameter.key)};
    for (const Sample* sample : parameter.samples) {
      fitted.nodes += sample->count;
      fitted.was_crowded = fitted.was_crowded || !sample->ran_alone;
    }
    result_.fitted.push_back(std::move(fitted));
  }

  const Samples& samples_;
  Calibration& result_;
  System& system_;
  System base_;
};

}  // namespace

void fit_system(const Samples& samples, Calibration& calibration) {
  Fitter fitter(samples, calibration);
  fitter.fit_device();
  fitter.fit_network();
  calibration.system.measured.emplace();
  for (const Calibration::Fitted& fitted : calibration.fitted)
    calibration.system.measured->push_back(fitted.key);
}

}  // namespace etforge
