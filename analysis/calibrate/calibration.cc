#include "etforge/analysis/calibrate/calibration.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "etforge/analysis/breakdown.h"
#include "etforge/analysis/calibrate/fitter.h"

namespace etforge {
namespace {

// Durations that a folder's system once gave count as measured, and must not be modelled again.
void keep_durations(TraceSet& set) {
  for (Graph& graph : set.graphs) {
    for (Node& node : graph.nodes) {
      if (node.origin == DurationOrigin::kModelled) node.origin = DurationOrigin::kGiven;
    }
  }
}

std::vector<Calibration::Residual> residuals_of(const Samples& samples, const System& before,
                                                const System& after) {
  std::map<std::pair<bool, std::string>, Calibration::Residual> sums;
  for (const Sample& sample : samples.all) {
    Calibration::Residual& sum =
        sums.try_emplace({sample.is_held_out, sample.label()},
                         Calibration::Residual{sample.label(), sample.is_held_out})
            .first->second;
    const double predicted = sample.predicted(after);
    sum.nodes += sample.count;
    sum.measured += sample.count * sample.measured;
    sum.before += sample.count * sample.predicted(before);
    sum.after += sample.count * predicted;
    sum.scatter += sample.count * std::abs(predicted - sample.measured);
  }
  std::vector<Calibration::Residual> residuals;
  for (auto& [key, sum] : sums) {
    if (sum.measured > 0) residuals.push_back(std::move(sum));
  }
  std::ranges::stable_sort(residuals, {}, [](const Calibration::Residual& residual) {
    return std::pair(residual.is_held_out, -residual.measured);
  });
  return residuals;
}

std::vector<std::string> caveats_of(const Samples& samples, const Breakdown& replay) {
  constexpr double kNotableShare = 0.01;
  std::vector<std::string> caveats;
  if (samples.unmodelled_time > kNotableShare * samples.compute_time) {
    caveats.push_back(
        fmt::format("{:.0f}% of the compute time ({}) is in nodes that give no FLOPs or bytes, and "
                    "is in no fit.",
                    100 * samples.unmodelled_time / samples.compute_time,
                    format_time(std::llround(samples.unmodelled_time))));
  }
  if (samples.is_on_host) {
    caveats.emplace_back("The run had no GPU, so the host stands for the device.");
  } else if (const double share = replay.bounds.share_of(Bound::kHost); share > 5 * kNotableShare) {
    caveats.push_back(
        fmt::format("{:.0f}% of the run's critical path is on the host, which no system models: "
                    "predictions are for a device that is kept busy.",
                    100 * share));
  }
  if (samples.has_waits)
    caveats.emplace_back(
        "Ranks are missing, so transfers hold waits. Of each size, the shortest was taken.");
  return caveats;
}

}  // namespace

Calibration calibrate(TraceSet set, const Platform& platform, double holdout,
                      const FoldOptions& folding) {
  Calibration result{.system = platform.system};
  keep_durations(set);
  Simulation replay = simulate_as_measured(std::move(set), platform, folding);
  if (has_errors(replay.findings)) return {std::move(replay.findings)};
  const Samples samples = collect_samples(replay, platform.system, holdout);
  fit_system(samples, result);
  if (result.fitted.empty()) {
    throw Error(
        code::kNothingToFit,
        samples.all.empty() ? "no node has both a measured time, and work or a size to model"
                            : "the nodes with a measured time determine no fit parameter",
        "calibrate takes a recorded run with its Kineto traces, made with record_shapes=True");
  }
  result.residuals = residuals_of(samples, platform.system, result.system);
  result.caveats = caveats_of(samples, break_down(replay, platform.system));
  for (const Calibration::Residual& residual : result.residuals) {
    if (!residual.is_held_out && residual.scatter > residual.measured / 2 &&
        residual.measured > samples.compute_time / 20)
      result.caveats.push_back(fmt::format(
          "The model does not describe this run's {}: its sizes are off by {:.0f}% on average.",
          residual.what, 100 * residual.scatter / residual.measured));
  }
  return result;
}

Json Calibration::to_json() const {
  Json parameters = Json::array();
  for (const Fitted& each : fitted) {
    parameters.push(Json::object({{"key", each.key},
                                  {"before", each.before},
                                  {"after", each.after},
                                  {"nodes", each.nodes},
                                  {"crowded", each.was_crowded}}));
  }
  Json open = Json::array();
  for (const Undetermined& each : undetermined)
    open.push(Json::object({{"key", each.key}, {"reason", each.reason}}));
  Json errors = Json::array();
  for (const Residual& each : residuals) {
    errors.push(Json::object({{"what", each.what},
                              {"held_out", each.is_held_out},
                              {"nodes", each.nodes},
                              {"measured_ns", std::llround(each.measured)},
                              {"before_ns", std::llround(each.before)},
                              {"after_ns", std::llround(each.after)},
                              {"scatter_ns", std::llround(each.scatter)}}));
  }
  return Json::object({{"fitted", parameters},
                       {"undetermined", open},
                       {"residuals", errors},
                       {"caveats", Json::array(caveats)}});
}

}  // namespace etforge
