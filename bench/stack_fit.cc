#include "stack_fit.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include <fmt/format.h>

#include "etforge/analysis/calibrate/least_squares.h"
#include "etforge/base/parallel.h"
#include "etforge/cost/cost_model.h"
#include "etforge/cost/memory_use.h"
#include "etforge/simulator/builtin/builtin_rules.h"
#include "etforge/system/system_file.h"

namespace etforge::bench {
namespace {

struct Constant {
  std::string_view key;
  double least;  // The bounds are what is physically sensible, or near what measured kernels reach.
  double most;
  std::string_view unit;
  // If not empty, this value is only for the devices whose names have this in them. A ^ stands for
  // a name's start.
  std::string_view devices;

  constexpr Constant on(std::string_view part) const { return {key, least, most, unit, part}; }
  bool is_for(const Device& device) const {
    return ("^" + device.name).find(devices) != std::string::npos;
  }
};

constexpr Constant kMatmul{"efficiency.matmul", 0.4, 0.95};
constexpr Constant kAttention{"efficiency.attention", 0.2, 0.7};
constexpr Constant kMemory{"efficiency.memory", 0.45, 0.92};
constexpr Constant kElementwise{"efficiency.elementwise", 0.55, 0.92};
constexpr Constant kNarrow{"efficiency.narrow", 0.6, 1};
constexpr Constant kFp4{"efficiency.fp4", 0.4, 1};
constexpr Constant kGrouped{"efficiency.grouped", 0.75, 1};
constexpr Constant kRagged{"efficiency.grouped", 0.3,
                           1};  // A TPU's grouped products pad their tiles.
constexpr Constant kRouting{"efficiency.routing", 0.05, 0.6};
constexpr Constant kScan{"efficiency.scan", 0.05, 0.9};

constexpr Constant kShare{"communication_share", 0.02, 0.4};
constexpr Constant kHostLaunch{"host.launch_time", 20, 500, " us"};
constexpr Constant kExpert{"host.expert_time", 10, 100, " us"};
constexpr Constant kRoutingTime{"host.routing_time", 0, 2000, " us"};
constexpr Constant kContext{"reserve.context", 0.4, 3, " GiB"};
constexpr Constant kCommunicator{"reserve.communicator", 20, 400, " MiB"};
constexpr Constant kFragmentation{"reserve.fragmentation", 0.02, 0.6};
constexpr Constant kCache{"reserve.cache", 0, 1};

constexpr int kMostSteps = 10;

struct FitGroup {
  std::string stack;
  std::string architecture;
  std::vector<Constant> constants;
};

// A group has only as many constants as its runs can tell apart.
const std::vector<FitGroup>& fit_groups() {
  static const std::vector<FitGroup> groups = {
      {"megatron", "ampere", {kMatmul, kMemory}},
      {"megatron",
       "hopper",
       {kMatmul, kAttention, kMemory, kNarrow, kGrouped, kRouting, kShare, kHostLaunch, kExpert,
        kRoutingTime}},
      // The parts differ in their power limits. The B300 has no dense run, and so shares the B200's
      // constant. Too few runs wait for the host, so that keeps Hopper's.
      {"megatron",
       "blackwell",
       {kMatmul.on("^b"), kMatmul.on("gb200"), kMatmul.on("gb300"), kAttention, kElementwise,
        kNarrow, kFp4, kGrouped, kRouting, kScan, kShare}},
      {"pytorch", "ampere", {kMatmul, kAttention}},
      {"pytorch", "hopper", {kMatmul, kAttention}},
      {"torchtitan", "ampere", {kMatmul}},
      // Its H100s were limited to 500 W.
      {"torchtitan",
       "hopper",
       {kMatmul.on("h100"), kAttention.on("h100"), kNarrow.on("h100"), kMatmul.on("h200")}},
      {"automodel", "hopper", {kMatmul, kGrouped}},
      {"nanotron", "hopper", {kMatmul, kHostLaunch}},
      {"maxtext", "hopper", {kMatmul, kNarrow}},
      {"maxtext", "tpu", {kMatmul.on("v6e"), kMatmul.on("v7x"), kAttention, kNarrow, kRagged}}};
  return groups;
}

System changed(System system, const std::vector<Constant>& constants,
               const std::vector<double>& values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (constants[i].is_for(system.device))
      system.stack.set(constants[i].key, fmt::format("{}{}", values[i], constants[i].unit));
  }
  return system;
}

void print_values(const std::vector<Constant>& constants, const std::vector<double>& values) {
  for (std::size_t i = 0; i < values.size(); ++i)
    fmt::print("  {:<6} {}: {:.3g}{}\n", constants[i].devices, constants[i].key, values[i],
               constants[i].unit);
  std::fflush(stdout);
}

// A job with few micro-batches, which is quick to run again under other constants. Its time is
// scaled to that of the whole job under today's.
class ShortJob {
 public:
  explicit ShortJob(const Measurement& run) {
    Input whole = Input::load(run.workload, run.options);
    system_ = whole.platform().system;
    const std::map<std::string, std::string> given(whole.origin.parameters.begin(),
                                                   whole.origin.parameters.end());
    const auto number = [&](const char* name) { return std::stoull(given.at(name)); };
    const std::uint64_t batch =
        number("micro_batch") * number("dp") * std::max(2 * number("pp"), 4ULL);
    adopt(std::move(whole.set));
    const double whole_time = time_with({}, {});
    if (batch >= number("global_batch")) return;
    InputOptions options = run.options;
    options.settings.emplace_back("global_batch", std::to_string(batch));
    adopt(Input::load(run.workload, options).set);
    scale_ = whole_time / time_with({}, {});
  }

  const System& system() const { return system_; }

  // In seconds.
  double time_with(const std::vector<Constant>& constants, const std::vector<double>& values) {
    const System system = changed(system_, constants, values);

    model_durations(set_, system);
    run_builtin(std::array{BuiltinJob{system, {}, run_}});
    Nanoseconds end = 0;
    for (ClassIndex rank_class = 0; rank_class < run_.matching->classes(); ++rank_class)
      end = std::max(end, run_.end_of(rank_class));
    return scale_ * static_cast<double>(end) / kNanosecondsPerSecond;
  }

 private:
  void adopt(TraceSet set) {
    run_.matching.reset();
    set_ = std::move(set);
    run_.matching =
        std::make_unique<Matching>(set_, IssueOrders(set_), builtin_folding(set_, system_, {}));
  }

  System system_;
  TraceSet set_;
  Simulation run_;
  double scale_ = 1;
};

void fit_group(const FitGroup& group, std::vector<Measurement> runs) {
  std::erase_if(runs, [&](const Measurement& run) {
    return !run.is_for_fitting || run.stack != group.stack || !run.left_out_because.empty() ||
           find_bundled_system(run.options.system)->device.architecture != group.architecture;
  });
  std::map<std::string, std::vector<const Measurement*>> by_job;
  for (const Measurement& run : runs) by_job[run.job()].push_back(&run);
  std::vector<std::vector<const Measurement*>> alike;
  alike.reserve(by_job.size());
  for (auto& [job, its_runs] : by_job) alike.push_back(std::move(its_runs));
  std::vector<std::unique_ptr<ShortJob>> jobs(alike.size());
  parallel_for(jobs.size(),
               [&](std::size_t i) { jobs[i] = std::make_unique<ShortJob>(*alike[i][0]); });

  const auto residuals = [&](const std::vector<double>& values) {
    std::vector<double> times(jobs.size());
    parallel_for(jobs.size(), [&](std::size_t i) {
      run_serially([&] { times[i] = jobs[i]->time_with(group.constants, values); });
    });
    std::vector<double> errors;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      // A job counts once, in however many releases it was measured.
      for (const Measurement* run : alike[i])
        errors.push_back(softened(std::log(times[i] / run->seconds)) / std::sqrt(alike[i].size()));
    }
    return errors;
  };
  std::vector<BoundedValue> bounded;
  bounded.reserve(group.constants.size());
  for (const Constant& constant : group.constants) {
    const auto user = std::ranges::find_if(
        jobs, [&](const auto& job) { return constant.is_for(job->system().device); });
    if (user == jobs.end())
      throw Error(code::kUsage, fmt::format("no run is for {}", constant.devices));
    bounded.push_back(
        {std::stod((*user)->system().stack.get(constant.key)), constant.least, constant.most});
  }

  const std::vector<double> values = least_squares(bounded, residuals, kMostSteps);
  fmt::print("{} {}: {} runs\n", group.stack, group.architecture, runs.size());
  print_values(group.constants, values);
}

// A wrong verdict counts as much as a peak that is wrong by a fifth. The step between the verdicts
// is smoothed, so that the fit has a slope to follow.
double memory_residual(const Measurement& job, const MemoryUse& use) {
  constexpr double kWrongVerdict = 0.2;
  constexpr double kWidth = 0.02;
  const auto reserved = static_cast<double>(use.reserved);
  if (job.reserved > 0) return softened(std::log(reserved / job.reserved));
  const double excess = std::log(reserved / static_cast<double>(use.capacity));
  return softened(kWrongVerdict / (1 + std::exp(excess / kWidth)));
}

void fit_reserve(const std::string& stack, const std::vector<Constant>& constants,
                 std::vector<Measurement> jobs) {
  std::erase_if(jobs,
                [&](const Measurement& job) { return !job.is_for_fitting || job.stack != stack; });
  // A job that is refused has no input.
  std::vector<std::optional<Input>> inputs(jobs.size());
  std::vector<System> systems(jobs.size());
  parallel_for(jobs.size(), [&](std::size_t i) {
    try {
      run_serially([&] { inputs[i] = Input::load(jobs[i].workload, jobs[i].options); });
      systems[i] = inputs[i]->platform().system;
    } catch (const Error& error) {
      fmt::print("{:<24} left out: {}\n", jobs[i].id, error.what());
    }
  });
  std::vector<BoundedValue> bounded;
  bounded.reserve(constants.size());
  for (const Constant& constant : constants)
    bounded.push_back({(constant.least + constant.most) / 2, constant.least, constant.most});
  const std::vector<double> values = least_squares(
      bounded,
      [&](const std::vector<double>& tried) {
        std::vector<double> errors(jobs.size());
        parallel_for(jobs.size(), [&](std::size_t i) {
          if (inputs[i])
            errors[i] = memory_residual(
                jobs[i], memory_use(inputs[i]->set, changed(systems[i], constants, tried)));
        });
        return errors;
      },
      kMostSteps);
  fmt::print("{}: {} jobs\n", stack, jobs.size());
  print_values(constants, values);
}

}  // namespace

double softened(double error) {
  constexpr double kScale = 0.1;
  return std::copysign(kScale * std::sqrt(std::log1p(std::pow(error / kScale, 2))), error);
}

void fit_reserves(const std::vector<Measurement>& jobs) {
  fit_reserve("torchtitan", {kCache}, jobs);
  fit_reserve("nanotron", {kContext, kCommunicator, kFragmentation}, jobs);
}

void fit_stacks(const std::vector<Measurement>& runs, std::string_view only) {
  for (const FitGroup& group : fit_groups()) {
    if (fmt::format("{} {}", group.stack, group.architecture).find(only) != std::string::npos)
      fit_group(group, runs);
  }
}

}  // namespace etforge::bench
