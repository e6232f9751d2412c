#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include <fmt/format.h>

#include "etforge/analysis/calibrate/least_squares.h"
#include "etforge/api/commands/serving_options.h"
#include "etforge/base/parallel.h"
#include "etforge/system/system_file.h"
#include "serving_accuracy.h"
#include "stack_fit.h"

namespace etforge::bench {
namespace {

struct ServingConstant {
  std::string_view key;
  double least;  // The bounds are what is physically sensible.
  double most;
  std::string_view unit;
};

constexpr auto kServingConstants = std::to_array<ServingConstant>({
    {"efficiency.matmul", 0.35, 0.9},
    {"efficiency.attention", 0.35, 0.8},
    {"efficiency.memory", 0.5, 0.95},
    {"efficiency.fp4", 0.4, 1},
    {"efficiency.grouped", 0.2, 1},
    {"efficiency.packed", 0.2, 1},
    {"efficiency.product_memory", 0.75, 1},
    {"efficiency.fp4_memory", 0.4, 1},
    {"efficiency.grouped_memory", 0.4, 1},
    {"grouped_ramp", 10, 4000},
    {"launch_time", 0.3, 6, " us"},
    {"communication_launch_time", 0.1, 15, " us"},
    {"attention_setup_time", 0.1, 30, " us"},
    {"serving.step_time", 10, 2000, " us"},
    {"serving.sequence_time", 0.1, 40, " us"},
    {"serving.launch_time", 5, 120, " us"},
    {"serving.request_time", 0.5, 60, " ms"},
    {"serving.token_time", 0.1, 8, " us"},
});

// The rows of one group share a model and a layout, and so their graphs.
class ServedGroup {
 public:
  explicit ServedGroup(std::vector<const ServingRow*> rows) : rows_(std::move(rows)) {
    for (const ServingRow* row : rows_) {
      const api::Job& job = row->request.job;
      InputOptions input{.settings = job.set, .num_npus = job.num_npus, .system = *job.system};
      input.settings.emplace_back("system.stack", *job.stack);
      servers_.push_back(api::server_of(row->request.serving, job.seed, std::move(input)));
      loads_.push_back(make_load(servers_.back().load, {}));
    }
    deployment_.emplace(rows_[0]->request.inputs[0].name, servers_[0].deployment,
                        *std::ranges::max_element(loads_, {}, [](const serving::Load& load) {
                          return load.longest().longest_context();
                        }));
  }

  const Stack& stack() const { return deployment_->system().stack; }

  // TTFT is the noisier, and counts for less.
  std::vector<double> errors_with(const std::vector<double>& logarithms) {
    constexpr double kTtftWeight = 0.6;
    Stack changed = stack();
    for (std::size_t i = 0; i < logarithms.size(); ++i)
      changed.set(kServingConstants.at(i).key,
                  fmt::format("{}{}", std::exp(logarithms[i]), kServingConstants.at(i).unit));
    deployment_->use_stack(deployment_->pools()[0], changed);
    std::vector<double> errors;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const serving::Server server = deployment_->server(servers_[i].server);
      const serving::Summary summary(server, loads_[i], run_server(server, loads_[i]),
                                     deployment_->num_npus());
      const auto error = [&](serving::Latency latency, double measured) {
        return softened(std::log(summary.of(latency, serving::Statistic::kMean) / measured));
      };
      errors.push_back(error(serving::Latency::kTpot, rows_[i]->tpot));
      errors.push_back(kTtftWeight * error(serving::Latency::kTtft, rows_[i]->ttft));
    }
    return errors;
  }

 private:
  std::vector<const ServingRow*> rows_;
  std::vector<ServerCandidate> servers_;
  std::vector<serving::Load> loads_;
  std::optional<serving::Deployment> deployment_;
};

double value_in(const Stack& stack, const ServingConstant& constant) {
  const std::string text = stack.get(constant.key);
  if (constant.unit.empty()) return std::stod(text);
  return *parse_quantity(text, measures::kTime) /
         *parse_quantity(fmt::format("1{}", constant.unit), measures::kTime);
}

void fit_serving_groups(const std::string& name,
                        const std::map<std::string, std::vector<const ServingRow*>>& rows) {
  // A weak pull towards the stack's present values holds those that the runs do not determine.
  constexpr double kPull = 0.03;
  constexpr int kMostSteps = 8;
  std::vector<std::unique_ptr<ServedGroup>> groups;
  groups.reserve(rows.size());
  for (const auto& [group, its_rows] : rows)
    groups.push_back(std::make_unique<ServedGroup>(its_rows));
  std::vector<BoundedValue> bounded;
  bounded.reserve(kServingConstants.size());
  for (const ServingConstant& constant : kServingConstants) {
    bounded.push_back({std::log(std::clamp(value_in(groups[0]->stack(), constant), constant.least,
                                           constant.most)),
                       std::log(constant.least), std::log(constant.most)});
  }
  const auto residuals = [&](const std::vector<double>& logarithms) {
    std::vector<std::vector<double>> by_group(groups.size());
    parallel_for(groups.size(), [&](std::size_t i) {
      run_serially([&] { by_group[i] = groups[i]->errors_with(logarithms); });
    });
    std::vector<double> errors;
    for (const std::vector<double>& own : by_group)
      errors.insert(errors.end(), own.begin(), own.end());
    for (std::size_t i = 0; i < bounded.size(); ++i)
      errors.push_back(kPull * (logarithms[i] - bounded[i].start));
    return errors;
  };
  const std::vector<double> logarithms = least_squares(bounded, residuals, kMostSteps);
  fmt::print("{}: {} groups\n", name, groups.size());
  for (std::size_t i = 0; i < logarithms.size(); ++i)
    fmt::print("  {}: {:.3g}{}\n", kServingConstants.at(i).key, std::exp(logarithms[i]),
               kServingConstants.at(i).unit);
  std::fflush(stdout);
}

}  // namespace

void fit_serving(const std::vector<ServingRow>& rows, std::string_view only) {
  std::map<std::string, std::map<std::string, std::vector<const ServingRow*>>> sections;
  for (const ServingRow& row : rows) {
    const api::Job& job = row.request.job;
    if (!row.is_held_out)
      sections[*job.stack + " " + find_bundled_system(*job.system)->device.architecture][row.group]
          .push_back(&row);
  }
  for (const auto& [name, groups] : sections) {
    if (name.find(only) != std::string::npos) fit_serving_groups(name, groups);
  }
}

}  // namespace etforge::bench
