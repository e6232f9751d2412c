#include "training_accuracy.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "etforge/analysis/breakdown.h"
#include "etforge/base/parallel.h"

namespace etforge::bench {
namespace {

struct Prediction {
  std::string refusal;  // Empty if there is an answer.
  double seconds = 0;
  double cpu_seconds = 0;
  MemoryUse memory;
};

Prediction predict(const Measurement& run) {
  Prediction prediction{run.left_out_because};
  if (!prediction.refusal.empty()) return prediction;
  const double start = thread_seconds();
  try {
    Input input = Input::load(run.workload, run.options);
    const Platform platform = input.platform();
    if (run.seconds == 0) return {.memory = memory_use(input.set, platform.system)};
    const Simulation simulation = simulate(std::move(input.set), platform, {});
    if (const Diagnostic* fault = first_error(simulation.findings)) throw Error(*fault);
    const Breakdown result = break_down(simulation, platform.system);
    prediction.seconds = static_cast<double>(result.time) / kNanosecondsPerSecond;
    prediction.memory = result.memory;
  } catch (const Error& error) {
    prediction.refusal = error.what();
  }
  prediction.cpu_seconds = thread_seconds() - start;
  return prediction;
}

// Many rows are one job in several releases, which is worked out once.
std::vector<Prediction> predict_all(const std::vector<Measurement>& runs) {
  std::map<std::string, std::size_t> first_of_job;
  std::vector<std::size_t> firsts;
  firsts.reserve(runs.size());
  for (const Measurement& run : runs)
    firsts.push_back(first_of_job.try_emplace(run.job(), firsts.size()).first->second);
  std::vector<Prediction> predictions(runs.size());
  parallel_for(runs.size(), [&](std::size_t i) {
    if (firsts[i] == i) run_serially([&] { predictions[i] = predict(runs[i]); });
  });
  for (std::size_t i = 0; i < runs.size(); ++i) predictions[i] = predictions[firsts[i]];
  return predictions;
}

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// Errors by group, each a prediction over its measurement, less 1.
class ErrorTable {
 public:
  void add(const std::string& group, const Measurement& run, double error) {
    groups_[group].all.push_back(error);
    if (!run.is_for_fitting) groups_[group].held_out.push_back(error);
  }

  void print(std::string_view title) const {
    constexpr std::string_view kColumns = " rows   bias median   mean in 20%";
    fmt::print("\n{:<48}{} | held out:{}\n", title, kColumns, kColumns);
    for (const auto& [group, errors] : groups_)
      fmt::print("{:<48}{} | {:9}{}\n", group, summary(errors.all), "", summary(errors.held_out));
  }

 private:
  struct Errors {
    std::vector<double> all;
    std::vector<double> held_out;
  };

  static std::string summary(std::vector<double> errors) {
    if (errors.empty()) return "    0";
    const double bias = median(errors);
    for (double& error : errors) error = std::abs(error);
    const auto rows = static_cast<double>(errors.size());
    const auto near = static_cast<double>(
        std::ranges::count_if(errors, [](double error) { return error <= 0.2; }));
    return fmt::format("{:5} {:+5.1f}% {:5.1f}% {:5.1f}% {:5.1f}%", errors.size(), 100 * bias,
                       100 * median(errors),
                       100 * std::accumulate(errors.begin(), errors.end(), 0.0) / rows,
                       100 * near / rows);
  }

  std::map<std::string, Errors> groups_;
};

std::string_view side_of(const Measurement& run) {
  return run.is_for_fitting ? "fitted" : "held-out";
}

double gibibytes(Total bytes) { return static_cast<double>(bytes) / (1U << 30U); }

void print_share(std::string_view what, std::size_t count, std::size_t of) {
  fmt::print(
      "{}: {} of {}, {:.1f}%\n", what, count, of,
      100.0 * static_cast<double>(count) / static_cast<double>(std::max<std::size_t>(of, 1)));
}

}  // namespace

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) +
         static_cast<double>(time.tv_nsec) / kNanosecondsPerSecond;
}

void report_times(const std::vector<Measurement>& runs) {
  const std::vector<Prediction> predictions = predict_all(runs);
  ErrorTable table;
  std::vector<double> cpu_seconds;
  std::size_t misfits = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Measurement& run = runs[i];
    const Prediction& prediction = predictions[i];
    if (!prediction.refusal.empty()) {
      fmt::print("{:<24} left out: {}\n", run.id, prediction.refusal);
      continue;
    }
    const double error = prediction.seconds / run.seconds - 1;
    fmt::print("{:<24} {:<8} {:>9.4g} s {:>9.4g} s {:+6.1f}% {:7.1f} GiB {:<6} {:5.2f} CPU s\n",
               run.id, side_of(run), run.seconds, prediction.seconds, 100 * error,
               gibibytes(prediction.memory.reserved), prediction.memory.fits() ? "fits" : "misfit",
               prediction.cpu_seconds);
    for (const std::string& group :
         {std::string("all"), std::string(run.has_experts ? "experts" : "dense"),
          "source " + run.source, "stack " + run.stack,
          fmt::format("stack {} on {}", run.stack, run.device)})
      table.add(group, run, error);
    cpu_seconds.push_back(prediction.cpu_seconds);
    if (!prediction.memory.fits()) ++misfits;
  }
  table.print("Step time");
  print_share("Answered", cpu_seconds.size(), runs.size());
  print_share("Said not to fit, but ran", misfits, cpu_seconds.size());
  if (!cpu_seconds.empty())
    fmt::print("CPU time of a row: median {:.2f} s, slowest {:.2f} s\n\n", median(cpu_seconds),
               std::ranges::max(cpu_seconds));
}

void report_memory(const std::vector<Measurement>& jobs) {
  const std::vector<Prediction> predictions = predict_all(jobs);
  ErrorTable table;
  // By whether the job is held out, and whether it ran: how many there are, and how many are
  // misjudged.
  std::map<std::pair<bool, bool>, std::pair<std::size_t, std::size_t>> verdicts;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Measurement& job = jobs[i];
    const MemoryUse& memory = predictions[i].memory;
    if (!predictions[i].refusal.empty()) {
      fmt::print("{:<24} left out: {}\n", job.id, predictions[i].refusal);
      continue;
    }
    fmt::print("{:<24} {:<8} {:<3} {:7.2f} GiB allocated, {:7.2f} reserved, for {:7.2f}\n", job.id,
               side_of(job), job.ran ? "ran" : "oom", gibibytes(memory.peak.total),
               gibibytes(memory.reserved), gibibytes(static_cast<Total>(job.reserved)));
    if (job.allocated > 0)
      table.add("allocated " + job.source, job,
                static_cast<double>(memory.peak.total) / job.allocated - 1);
    if (job.reserved > 0)
      table.add("reserved " + job.source, job,
                static_cast<double>(memory.reserved) / job.reserved - 1);
    for (const bool is_held_out : {false, true}) {
      if (is_held_out && job.is_for_fitting) continue;
      auto& [count, wrong] = verdicts[{is_held_out, job.ran}];
      ++count;
      if (memory.fits() != job.ran) ++wrong;
    }
  }
  table.print("Memory");
  for (const auto& [key, counts] : verdicts) {
    print_share(
        fmt::format("{}{}", key.second ? "Said not to fit, but ran" : "Said to fit, but ran out",
                    key.first ? " (held out)" : ""),
        counts.second, counts.first);
  }
}

}  // namespace etforge::bench
