// The builtin engine against published measurements: etforge_accuracy FOLDER [--fit], where FOLDER
// has runs.tsv and nccl-measured.tsv. With --fit it prints the constants that suit the rows that
// are not held out.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/parallel.h"
#include "etforge/driver/simulate.h"
#include "etforge/system/system_file.h"
#include "published.h"

namespace etforge::bench {
namespace {

// Predicted over measured, less 1.
double error_of(const Measurement& run, const Settings& constants = {}) {
  InputOptions options = run.options;
  options.settings.insert(options.settings.end(), constants.begin(), constants.end());
  Input input = Input::load(run.workload, options);
  const Simulation simulation = simulate(std::move(input.set), input.platform(), {});
  if (has_errors(simulation.findings)) throw Error(simulation.findings.back());
  Nanoseconds end = 0;
  for (ClassIndex owner = 0; owner < simulation.matching->classes(); ++owner)
    end = std::max(end, simulation.end_of(owner));
  return static_cast<double>(end) / kNanosecondsPerSecond / run.seconds - 1;
}

std::string summary(const std::vector<double>& errors) {
  if (errors.empty()) return fmt::format("{:>20}", "");
  double sum = 0;
  for (const double error : errors) sum += std::abs(error);
  return fmt::format(
      "{:4} {:6.1f}% {:6.1f}%", errors.size(), 100 * sum / static_cast<double>(errors.size()),
      100 * std::abs(std::ranges::max(errors, {}, [](double error) { return std::abs(error); })));
}

void report(std::vector<Measurement> runs) {
  std::vector<double> errors(runs.size());
  parallel_for(runs.size(), [&](std::size_t i) {
    try {
      if (runs[i].left_out_because.empty()) errors[i] = error_of(runs[i]);
    } catch (const Error& error) {
      runs[i].left_out_because = error.what();
    }
  });
  std::map<std::string, std::array<std::vector<double>, 3>> by_source;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Measurement& run = runs[i];
    if (!run.left_out_because.empty()) {
      fmt::print("{:<38} left out: {}\n", run.id, run.left_out_because);
      continue;
    }
    fmt::print("{:<38} {:<8} {:>10.4g} s {:>10.4g} s {:+6.1f}%  {}{}\n", run.id,
               run.is_for_fitting ? "fitted" : "held out", run.seconds,
               run.seconds * (1 + errors[i]), 100 * errors[i],
               run.assumed.empty() ? "" : "assumed: ", fmt::join(run.assumed, ", "));
    for (const std::string& source : {run.source, std::string("(all)")}) {
      by_source[source][0].push_back(errors[i]);
      by_source[source][run.is_for_fitting ? 1 : 2].push_back(errors[i]);
    }
  }
  fmt::print("\n{:<32}{:>20} {:>20} {:>20}\n", "rows, mean and worst error of", "all", "fitted",
             "held out");
  for (const auto& [source, parts] : by_source)
    fmt::print("{:<32}{} {} {}\n", source, summary(parts[0]), summary(parts[1]), summary(parts[2]));
  fmt::print("\n");
}

struct Constant {
  std::string key;
  double value;
  std::string unit;
  // What is physically sensible.
  double least;
  double most;
};

std::vector<double> errors_with(const std::vector<Measurement>& runs,
                                const std::vector<Constant>& constants) {
  Settings settings;
  for (const Constant& constant : constants)
    settings.emplace_back("system." + constant.key,
                          fmt::format("{}{}", constant.value, constant.unit));
  std::vector<double> errors(runs.size());
  parallel_for(runs.size(), [&](std::size_t i) { errors[i] = error_of(runs[i], settings); });
  return errors;
}

double root_mean_square(const std::vector<double>& errors) {
  return std::sqrt(std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0) /
                   static_cast<double>(errors.size()));
}

// Least squares, as if each error were linear in the logarithms of the constants.
void improve(const std::vector<Measurement>& runs, std::vector<Constant>& constants) {
  constexpr double kProbe = 0.05;
  constexpr double kLongestStep = 0.3;
  constexpr int kSweeps = 1000;
  std::vector<double> errors = errors_with(runs, constants);
  std::vector<std::vector<double>> slopes;
  for (std::size_t c = 0; c < constants.size(); ++c) {
    std::vector<Constant> probed = constants;
    probed[c].value *= std::exp(-kProbe);
    std::vector<double>& slope = slopes.emplace_back(errors_with(runs, probed));
    std::ranges::transform(errors, slope, slope.begin(),
                           [](double here, double below) { return (here - below) / kProbe; });
  }
  std::vector<double> steps(constants.size());
  for (std::size_t turn = 0; turn < kSweeps * constants.size(); ++turn) {
    const std::size_t c = turn % constants.size();
    const auto along = [&](const std::vector<double>& values) {
      return std::inner_product(values.begin(), values.end(), slopes[c].begin(), 0.0);
    };
    if (along(slopes[c]) == 0) continue;
    const double step =
        std::clamp(steps[c] - along(errors) / along(slopes[c]),
                   std::max(-kLongestStep, std::log(constants[c].least / constants[c].value)),
                   std::min(kLongestStep, std::log(constants[c].most / constants[c].value)));
    for (std::size_t i = 0; i < errors.size(); ++i) errors[i] += (step - steps[c]) * slopes[c][i];
    steps[c] = step;
  }
  for (std::size_t c = 0; c < constants.size(); ++c) constants[c].value *= std::exp(steps[c]);
}

void fit(std::vector<Measurement> runs, const std::string& system,
         std::vector<Constant> constants) {
  std::erase_if(runs, [&](const Measurement& run) {
    return !run.is_for_fitting || run.options.system != system || !run.left_out_because.empty();
  });
  for (int round = 0; round < 3; ++round) improve(runs, constants);
  fmt::print("{}: {} rows, with a root mean square error of {:.1f}%\n", system, runs.size(),
             100 * root_mean_square(errors_with(runs, constants)));
  for (const Constant& constant : constants)
    fmt::print("  {} = {:.3g} {}\n", constant.key, constant.value, constant.unit);
  std::fflush(stdout);
}

System bundled(const std::string& name) { return find_bundled_system(name).value(); }

// Links first, from collectives alone; then devices, from training runs. Each starts from today's
// values.
void fit_all(const std::vector<Measurement>& collectives,
             const std::vector<Measurement>& training) {
  for (const std::string name : {"dgx-a100", "dgx-h100", "dgx-b200"}) {
    const System system = bundled(name);
    const Dimension& inner = system.network[0];

    std::vector<Constant> constants = {
        {"network.0.efficiency", inner.efficiency, "", 0.5, 1},
        {"network.0.ramp", inner.ramp / kMicrosecond, "us", 1, 200},
        {"device.communication_launch_time", system.device.communication_launch_time / kMicrosecond,
         "us", 2, 30}};
    if (inner.reduction_efficiency > 0)
      constants.push_back(
          {"network.0.reduction_efficiency", inner.reduction_efficiency, "", 0.2, 1});
    fit(collectives, name, constants);
  }
  for (const std::string name : {"dgx-a100", "dgx-h100"}) {
    const System system = bundled(name);
    const Device& device = system.device;
    std::vector<Constant> constants = {
        {"device.efficiency.matmul", device.efficiency_of(OperatorClass::kMatmul), "", 0.5, 0.92},
        {"device.efficiency.attention", device.efficiency_of(OperatorClass::kAttention), "", 0.2,
         0.8},
        {"device.efficiency.memory", device.memory_efficiency, "", 0.6, 0.92},
        {"device.communication_share", device.communication_share, "", 0.12, 0.4},
        {"network.1.efficiency", system.network[1].efficiency, "", 0.5, 0.95}};
    // The H100's rows do not say what their network was.
    if (name == "dgx-h100") constants.pop_back();
    fit(training, name, constants);
  }
}

}  // namespace
}  // namespace etforge::bench

int main(int argc, char** argv) {
  using namespace etforge::bench;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.empty() || words.size() > 2 || (words.size() == 2 && words[1] != "--fit")) {
    std::fputs("usage: etforge_accuracy FOLDER [--fit]\n", stderr);
    return 2;
  }
  try {
    const std::vector<Measurement> collectives = collective_runs(words[0] + "/nccl-measured.tsv");
    const std::vector<Measurement> training = training_runs(words[0] + "/runs.tsv");
    if (words.size() == 2) {
      fit_all(collectives, training);
    } else {
      report(collectives);
      report(training);
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
