#include <fmt/format.h>

#include "etforge/analysis/simulated_run.h"
#include "etforge/analysis/timeline.h"
#include "etforge/base/output/output_file.h"
#include "etforge/cli/breakdown_text.h"
#include "etforge/cli/simulation_flags.h"

namespace etforge::cli {
namespace {

Json finish_times(const Simulation& simulation, Rank num_npus) {
  std::vector<Nanoseconds> ends(simulation.matching->classes());
  for (ClassIndex rank_class = 0; rank_class < ends.size(); ++rank_class)
    ends[rank_class] = simulation.end_of(rank_class);
  Json list = Json::array();
  for (Rank rank = 0; rank < num_npus; ++rank)
    list.push(ends[simulation.matching->folding().class_of[rank]]);
  return list;
}

bool run_simulate(const Arguments& arguments, Console& console) {
  if (arguments.has("timeline_ranks") && !arguments.has("timeline"))
    throw Error(code::kUsage, "--timeline_ranks needs --timeline FILE");
  if (arguments.has("per_rank") && !arguments.has("json"))
    throw Error(code::kUsage, "--per_rank needs --json");
  SimulationOptions options = simulation_options(arguments);
  if (arguments.has("output") && options.engine != EngineKind::kAstraSim)
    throw Error(code::kUsage, "--output is for --engine astra-sim");
  if (arguments.has("record") && options.engine != EngineKind::kBuiltin)
    throw Error(code::kUsage, "--record is for --engine builtin");
  options.astra.folder = arguments.text("output").value_or("");
  auto [loading, origin, num_npus, platform, shown, simulation] =
      simulate_input(arguments, options, console);
  if (!console.report(std::move(simulation.findings))) return false;

  if (const std::optional<std::string> file = arguments.text("timeline")) {
    replace_file(*file, timeline_of(simulation, shown));
    console.note(fmt::format("Wrote the timeline to {}; Perfetto opens it", *file));
  }
  if (const std::optional<std::string> folder = arguments.text("record")) {
    const InterruptScope interrupts;
    console.report(write_output_folder(*folder, as_recorded(simulation), platform, Target::kChakra,
                                       origin, loading.limits, console.progress("Writing"))
                       .warnings);
    console.note("Wrote the traces with these times to " + *folder);
  }
  const Breakdown result = break_down(simulation, platform.system.device);
  Json json = result.to_json();
  if (options.engine == EngineKind::kBuiltin) json.add("compute_slowdown_ns", result.slowdown);
  json.add("classes", simulation.matching->classes());
  json.add("engine", name_of(options.engine));
  json.add("system", platform.system.name);
  json.add("dims", Json::array(platform.system.shape().sizes));
  if (arguments.has("per_rank")) json.add("finish_ns_by_rank", finish_times(simulation, num_npus));
  console.result(fmt::format("{} on {} of {} ({}), engine {}\n\n{}", arguments.positional()[0],
                             count_of(num_npus, "NPU"), platform.system.name,
                             platform.system.shape().to_string(), name_of(options.engine),
                             breakdown_text(result, platform.system, options.engine)),
                 std::move(json));
  return true;
}

}  // namespace

Command simulate_command() {
  return {
      "etforge simulate",
      "INPUT",
      "Predict the step time, and say where it goes.",
      kInputHelp,
      "  etforge simulate llama-3.1-70b --num_npus 1024 --set tp=8 --set pp=4 --set zero=1\n"
      "  etforge simulate gpt3_1f1b --system dgx-a100 --timeline step.json\n"
      "  etforge simulate out --engine astra-model --json --per_rank",
      with_simulation_flags(
          {{"per_rank", "", "Add each rank's finish time to the JSON"},
           {"timeline", "FILE", "Write a timeline for Perfetto", 0, FlagUse::kOutput},
           {"timeline_ranks", "0,8-11", "Its ranks, or all (default: one of each class)"},
           {"record", "DIR", "Write the traces with the simulated times, as if they were recorded",
            0, FlagUse::kOutput},
           {"output", "DIR", "Keep the folder that ASTRA-sim runs", 'o', FlagUse::kOutput}}),
      run_simulate};
}

}  // namespace etforge::cli
