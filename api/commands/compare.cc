#include <fmt/format.h>

#include "etforge/analysis/compare/recognition.h"
#include "etforge/analysis/report/page.h"
#include "etforge/api/loading.h"
#include "etforge/api/text/comparison_text.h"
#include "etforge/base/output/output_file.h"
#include "etforge/driver/prepare.h"

namespace etforge::api {
namespace {

constexpr double kUsualTolerance = 0.01;
constexpr double kUsualTimeTolerance = 0.1;

bool is_of_system(const Settings::value_type& setting) {
  return setting.first.starts_with("system.");
}

bool has_parameters(const InputSource& source) {
  return source.workload_text || (!source.traces && Input::has_parameters(source.name));
}

// The job of both sides, as far as it fits this one, and then the side's own options.
Job job_of_side(const CompareRequest& request, std::size_t side,
                const std::array<bool, 2>& is_workload) {
  Job job = request.job;
  if (!is_workload.at(side) && is_workload.at(1 - side)) {
    std::erase_if(job.set, [](const auto& setting) {
      return !is_of_system(setting) && !setting.first.starts_with("astra.");
    });
  }
  if (is_workload.at(side) && !is_workload.at(1 - side)) {
    job.step.reset();
    job.comm_group.reset();
    job.operators.clear();
  }
  const CompareRequest::Side& own = request.sides.at(side);
  job.set.insert(job.set.end(), own.set.begin(), own.set.end());
  if (own.system) job.system = own.system;
  if (own.num_npus) job.num_npus = own.num_npus;
  if (own.step) job.step = own.step;
  return job;
}

// A workload takes the NPUs and the system of what it is held against, unless it is told others.
Input load_side(std::size_t side, const InputSource& source, InputOptions options,
                const Input* leader) {
  if (leader && !options.shape.dims) {
    options.usual_num_npus = leader->num_npus();
    options.usual_system = leader->own_system();
  }
  try {
    attach_source(source, options);
    return Input::load(source.name, options);
  } catch (Error& error) {
    error.diagnostic().notes.push_back(
        fmt::format("in {}, {}", side == 0 ? "A" : "B", source.name));
    throw;
  }
}

std::array<Input, 2> load_sides(const CompareRequest& request, Session& session) {
  const std::array is_workload = {has_parameters(request.inputs[0]),
                                  has_parameters(request.inputs[1])};
  const auto load_with = [&](std::size_t side, const Input* leader) {
    return load_side(side, request.inputs[side],
                     input_options(job_of_side(request, side, is_workload), session), leader);
  };
  const std::size_t first = is_workload[0] && !is_workload[1] ? 1 : 0;
  Input leader = load_with(first, nullptr);
  Input follower = load_with(1 - first, is_workload[0] != is_workload[1] ? &leader : nullptr);
  std::array<Input, 2> inputs = {std::move(leader), std::move(follower)};
  if (first == 1) std::swap(inputs[0], inputs[1]);
  for (Input& input : inputs) report_loading(input, session);
  return inputs;
}

SimulationOptions simulation_of_side(const CompareRequest& request, std::size_t side,
                                     const std::array<Input, 2>& inputs, const Session& session) {
  const auto names_system = [](const auto& part) {
    return part.system || std::ranges::any_of(part.set, is_of_system);
  };
  const CompareRequest::Side& own = request.sides.at(side);
  const bool recosts = request.recost || own.recost;
  // Beside a workload, a system for both sides is meant for the workload.
  const bool has_system =
      names_system(own) || (!inputs.at(1 - side).is_workload() && names_system(request.job));
  return {.recosts_transfers = recosts,
          .recosts_compute = recosts,
          .expects_new_durations = recosts || (has_system && !inputs.at(side).is_workload()),
          .folding = {.fold = !request.job.no_fold, .limits = session.limits()}};
}

struct Recognition {
  Settings settings;
  std::string verdict;  // Of the run against `transformer` with those settings.
};

// If one side is the bundled `transformer` and the other a run, tries the settings that the run
// suggests.
std::optional<Recognition> recognise(const CompareRequest& request,
                                     const std::array<Input, 2>& inputs, Session& session) {
  const std::size_t model = request.inputs[0].name == "transformer" ? 0 : 1;
  const Input& run = inputs.at(1 - model);
  if (request.inputs[model].name != "transformer" || run.is_workload()) return std::nullopt;
  try {
    TraceSet source = run.set;
    if (has_errors(restore_source(source, {.limits = session.limits()}))) return std::nullopt;
    const std::optional<Settings> settings = recognise_transformer(source);
    if (!settings) return std::nullopt;
    const InputOptions options = input_options({.set = *settings}, session);
    std::array<Input, 2> pair = {run, load_side(model, request.inputs[model], options, &run)};
    if (model == 0) std::swap(pair[0], pair[1]);
    const Comparison trial = etforge::compare(pair, {"A", "B"}, {request.rank});
    if (has_errors(trial.findings)) return std::nullopt;
    return Recognition{*settings, trial.verdict(kUsualTolerance)};
  } catch (const Error&) {
    // Sizes that only look like a transformer's may not fit together.
    return std::nullopt;
  }
}

std::string recognition_text(const Recognition& recognition, Json& json) {
  Json settings = Json::object();
  std::string flags;
  for (const auto& [name, value] : recognition.settings) {
    settings.add(name, value);
    flags += fmt::format(" --set {}={}", name, value);
  }
  json.add("recognised",
           Json::object(
               {{"set", settings}, {"flags", flags.substr(1)}, {"verdict", recognition.verdict}}));
  return fmt::format("The run looks like a transformer with these flags:\n {}\nWith them: {}\n\n",
                     flags, recognition.verdict);
}

void check_tolerance(Share tolerance, const Deviation& deviation, Session& session) {
  if (!tolerance || !deviation.exceeds(*tolerance)) return;
  session.report({{code::kBeyondTolerance, fmt::format("{}, which is beyond the tolerance of {:g}%",
                                                       deviation.text(), 100 * *tolerance)}});
}

void write_comparison_page(const std::string& file, const Comparison& comparison, Json data,
                           bool agrees, Session& session) {
  data.add("agrees", agrees);
  data.add("scope", scope_of(comparison));
  data.add("findings", findings_for_page(session.findings()));
  const std::string title =
      fmt::format("{} against {}", comparison.sides[0].name, comparison.sides[1].name);
  replace_file(file, page_of("compare", title, data));
  session.note("Wrote the page to " + file);
}

void run_compare(const CompareRequest& request, Session& session) {
  if (request.inputs.size() != 2) {
    throw Error(code::kUsage,
                fmt::format("compare takes two inputs, not {}", request.inputs.size()),
                request.inputs.size() > 2 ? "name a recording or traces by their folder" : "");
  }
  const Text& page = request.output;
  if (page) check_page_name(*page);
  const Share tolerance = request.tolerance;
  const Share time_tolerance = request.time_tolerance;
  ComparisonOptions options{request.rank, {request.sides[0].steps, request.sides[1].steps}};
  const std::array names = {request.inputs[0].name, request.inputs[1].name};
  std::array<Input, 2> inputs = load_sides(request, session);
  WhatIf what_if =
      input_options({.host = request.job.host, .scale = request.job.scale}, session).what_if;
  what_if.check_patterns(std::array<const TraceSet*, 2>{&inputs[0].set, &inputs[1].set});
  what_if.must_match = false;
  for (std::size_t side = 0; side < 2; ++side) {
    options.simulations.at(side) = simulation_of_side(request, side, inputs, session);
    options.simulations.at(side).what_if = what_if;
  }
  const std::optional<Recognition> recognition = recognise(request, inputs, session);
  Comparison comparison = etforge::compare(inputs, names, options);
  session.require(std::move(comparison.findings));
  if (time_tolerance && (!comparison.sides[0].profile.times || !comparison.sides[1].profile.times))
    throw Error(code::kNothingToCompare, "--time_tolerance needs the times of both sides");

  std::string verdict = comparison.verdict(tolerance.value_or(kUsualTolerance));
  const bool differs_in_time =
      comparison.of_time.exceeds(time_tolerance.value_or(kUsualTimeTolerance));
  if (differs_in_time) verdict += fmt::format(" In time, {}.", comparison.of_time.text());
  for (std::size_t side = 0; side < 2; ++side) {
    if (const std::optional<Nanoseconds> time = comparison.sides.at(side).without_host)
      verdict += fmt::format(" The host bounds {}, which takes {} without it.",
                             side == 0 ? "A" : "B", format_time(*time));
  }
  check_tolerance(tolerance, comparison.of_work_and_traffic, session);
  check_tolerance(time_tolerance, comparison.of_time, session);
  Json json = comparison.to_json();
  json.add("verdict", verdict);
  json.add("differs_in_time", differs_in_time);
  const bool differs_in_work =
      comparison.of_work_and_traffic.exceeds(tolerance.value_or(kUsualTolerance));
  const std::string advice =
      recognition && differs_in_work ? recognition_text(*recognition, json) : "";
  json.add("ok", session.ok());
  if (page) {
    const bool agrees = session.ok() && !differs_in_time && !differs_in_work;
    write_comparison_page(*page, comparison, json, agrees, session);
  }
  session.answer(
      fmt::format("{}\n\n{}{}", verdict, advice, comparison_text(comparison, request.all)),
      std::move(json));
}

}  // namespace

Options options_of(CompareRequest& request) {
  auto& [a, b] = request.sides;
  return joined(
      {{{"tolerance", "2%", "Fail if work or traffic differ by more", &request.tolerance},
        {"time_tolerance", "5%", "Fail if the step or a part of it differs by more",
         &request.time_tolerance},
        {"rank", "N", "Compare only this rank", Bounded{&request.rank, 0, INT32_MAX}},
        {"all", "", "List every difference", &request.all},
        {"output", "FILE.html", "Also write it as a page", &request.output, Writes::kYes, 'o'},
        {"recost", "", "Model the nodes that give their work or size, even if they have a duration",
         &request.recost},
        {"recost_a", "", "--recost for A alone", &a.recost},
        {"recost_b", "", "--recost for B alone", &b.recost},
        {"set_a", "NAME=VALUE", "--set for A alone", &a.set},
        {"set_b", "NAME=VALUE", "--set for B alone", &b.set},
        {"system_a", "SYSTEM", "--system for A alone", &a.system},
        {"system_b", "SYSTEM", "--system for B alone", &b.system},
        {"num_npus_a", "N", "--num_npus for A alone", Bounded{&a.num_npus, 1}},
        {"num_npus_b", "N", "--num_npus for B alone", Bounded{&b.num_npus, 1}},
        {"step_a", "N", "--step for A alone", Bounded{&a.step}},
        {"step_b", "N", "--step for B alone", Bounded{&b.step}},
        {"steps_a", "N", "How many steps A holds, if it does not say", Bounded{&a.steps, 1}},
        {"steps_b", "N", "How many steps B holds, if it does not say", Bounded{&b.steps, 1}}},
       what_if_options(request.job),
       options_of(request.job)});
}

Result compare(const CompareRequest& request, const Context& context) {
  return Session::run(request, context, run_compare);
}

}  // namespace etforge::api
