#include <fmt/format.h>

#include "etforge/analysis/report/page.h"
#include "etforge/base/output/output_file.h"
#include "etforge/cli/comparison_text.h"
#include "etforge/cli/shared_flags.h"

namespace etforge::cli {
namespace {

constexpr std::array<std::string_view, 2> kSideSuffixes = {"_a", "_b"};

// The flags for both sides, as far as they fit this one, and then its own.
InputOptions options_of_side(const Arguments& arguments, std::size_t side,
                             const std::array<bool, 2>& is_workload, Console& console) {
  Arguments own = arguments;
  if (!is_workload.at(side) && is_workload.at(1 - side)) {
    own.remove("set", [](std::string_view setting) {
      return !setting.starts_with("system.") && !setting.starts_with("astra.");
    });
  }
  if (is_workload.at(side) && !is_workload.at(1 - side)) {
    for (const char* flag : {"step", "comm_group", "operators"})
      own.remove(flag, [](std::string_view) { return true; });
  }
  own.adopt_suffix(kSideSuffixes.at(side));
  return input_options(own, console);
}

// A workload takes the NPUs and the system of what it is held against, unless it is told others.
Input load_side(std::size_t side, const std::string& name, InputOptions options,
                const Input* leader) {
  if (leader && !options.shape.dims) {
    options.usual_num_npus = leader->num_npus();
    options.usual_system = leader->own_system();
  }
  try {
    return Input::load(name, options);
  } catch (Error& error) {
    error.diagnostic().notes.push_back(fmt::format("in {}, {}", side == 0 ? "A" : "B", name));
    throw;
  }
}

std::array<Input, 2> load_sides(const Arguments& arguments, const std::array<std::string, 2>& names,
                                Console& console) {
  const std::array is_workload = {Input::has_parameters(names[0]), Input::has_parameters(names[1])};
  const std::size_t first = is_workload[0] && !is_workload[1] ? 1 : 0;
  const std::size_t second = 1 - first;
  Input leader = load_side(first, names.at(first),
                           options_of_side(arguments, first, is_workload, console), nullptr);
  const InputOptions options = options_of_side(arguments, second, is_workload, console);
  Input follower = load_side(second, names.at(second), options,
                             is_workload.at(second) && !is_workload.at(first) ? &leader : nullptr);
  std::array<Input, 2> inputs = {std::move(leader), std::move(follower)};
  if (first == 1) std::swap(inputs[0], inputs[1]);
  for (Input& input : inputs) report_loading(input, console);
  return inputs;
}

SimulationOptions simulation_of_side(const Arguments& arguments, std::size_t side,
                                     const std::array<Input, 2>& inputs, Console& console) {
  const auto has_own = [&](std::string_view flag) {
    return arguments.has(fmt::format("{}{}", flag, kSideSuffixes.at(side)));
  };
  const auto sets_system = [&](const std::string& flag) {
    return std::ranges::any_of(arguments.all(flag), [](std::string_view setting) {
      return setting.starts_with("system.");
    });
  };
  const bool recosts = arguments.has("recost") || has_own("recost");
  // Beside a workload, a system for both sides is meant for the workload.
  const bool names_system =
      has_own("system") || sets_system(fmt::format("set{}", kSideSuffixes.at(side))) ||
      (!inputs.at(1 - side).is_workload() && (arguments.has("system") || sets_system("set")));
  return {.recosts_transfers = recosts,
          .recosts_compute = recosts,
          .expects_new_durations = recosts || (names_system && !inputs.at(side).is_workload()),
          .folding = input_options(arguments, console).folding()};
}

// Whether it passes, if it was asked for.
bool check_tolerance(std::optional<double> tolerance, const Deviation& deviation,
                     Console& console) {
  if (!tolerance || !deviation.exceeds(*tolerance)) return true;
  return console.report(
      {{code::kBeyondTolerance, fmt::format("{}, which is beyond the tolerance of {:g}%",
                                            deviation.text(), 100 * *tolerance)}});
}

void write_comparison_page(const std::string& file, const Comparison& comparison, Json data,
                           bool agrees, Console& console) {
  data.add("agrees", agrees);
  data.add("scope", scope_of(comparison));
  data.add("findings", findings_for_page(console.findings()));
  const std::string title =
      fmt::format("{} against {}", comparison.sides[0].name, comparison.sides[1].name);
  replace_file(file, page_of("compare", title, data));
  console.note("Wrote the page to " + file);
}

bool run_compare(const Arguments& arguments, Console& console) {
  if (arguments.positional().size() != 2) {
    throw Error(
        code::kUsage,
        fmt::format("compare takes two inputs, not {}", arguments.positional().size()),
        arguments.positional().size() > 2 ? "name a recording or traces by their folder" : "");
  }
  const std::optional<std::string> page = arguments.text("output");
  if (page) check_page_name(*page);
  const std::optional<double> tolerance = arguments.share("tolerance");
  const std::optional<double> time_tolerance = arguments.share("time_tolerance");
  ComparisonOptions options{arguments.number("rank", 0, INT32_MAX),
                            {arguments.number("steps_a", 1), arguments.number("steps_b", 1)}};
  const std::array names = {arguments.positional()[0], arguments.positional()[1]};
  std::array<Input, 2> inputs = load_sides(arguments, names, console);
  for (std::size_t side = 0; side < 2; ++side)
    options.simulations.at(side) = simulation_of_side(arguments, side, inputs, console);
  Comparison comparison = compare(inputs, names, options);
  if (!console.report(std::move(comparison.findings))) return false;
  if (time_tolerance && (!comparison.sides[0].profile.times || !comparison.sides[1].profile.times))
    throw Error(code::kNothingToCompare, "--time_tolerance needs the times of both sides");

  constexpr double kUsualTolerance = 0.01;
  std::string verdict = comparison.verdict(tolerance.value_or(kUsualTolerance));
  if (time_tolerance && comparison.of_time.exceeds(*time_tolerance))
    verdict += fmt::format(" In time, {}.", comparison.of_time.text());
  const bool has_same_work = check_tolerance(tolerance, comparison.of_work_and_traffic, console);
  const bool is_ok = check_tolerance(time_tolerance, comparison.of_time, console) && has_same_work;
  Json json = comparison.to_json();
  json.add("verdict", verdict);
  json.add("ok", is_ok);
  if (page) {
    const bool agrees =
        is_ok && !comparison.of_work_and_traffic.exceeds(tolerance.value_or(kUsualTolerance));
    write_comparison_page(*page, comparison, json, agrees, console);
  }
  console.result(
      fmt::format("{}\n\n{}", verdict, comparison_text(comparison, arguments.has("all"))),
      std::move(json));
  return is_ok;
}

}  // namespace

Command compare_command() {
  return {"etforge compare",
          "A B",
          "Say where two inputs differ in work, traffic and time.",
          "A and B are any two inputs, such as a recorded run and the workload that should "
          "describe it.\n"
          "--set applies to whichever is a workload, and that takes the other's NPUs and system.",
          "  etforge compare traces llama-3.1-8b --set tp=8 --tolerance 2%\n"
          "  etforge compare gpt2 gpt2 --set_b zero=3",
          with_input_flags(
              {{"tolerance", "2%", "Fail if work or traffic differ by more"},
               {"time_tolerance", "5%", "Fail if the step or a part of it differs by more"},
               {"rank", "N", "Compare only this rank"},
               {"all", "", "List every difference"},
               {"output", "FILE.html", "Also write it as a page", 'o', FlagUse::kOutput},
               {"recost", "",
                "Model the nodes that give their work or size, even if they have a duration"},
               {"recost_a", "", "--recost for A alone"},
               {"recost_b", "", "--recost for B alone"},
               {"set_a", "NAME=VALUE", "--set for A alone"},
               {"set_b", "NAME=VALUE", "--set for B alone"},
               {"system_a", "SYSTEM", "--system for A alone"},
               {"system_b", "SYSTEM", "--system for B alone"},
               {"num_npus_a", "N", "--num_npus for A alone"},
               {"num_npus_b", "N", "--num_npus for B alone"},
               {"step_a", "N", "--step for A alone"},
               {"step_b", "N", "--step for B alone"},
               {"steps_a", "N", "How many steps A holds, if it does not say"},
               {"steps_b", "N", "How many steps B holds, if it does not say"}}),
          run_compare};
}

}  // namespace etforge::cli
