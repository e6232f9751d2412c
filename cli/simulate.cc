#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "etforge/analysis/simulated_run.h"
#include "etforge/analysis/timeline.h"
#include "etforge/cli/breakdown_text.h"
#include "etforge/cli/shared_flags.h"

namespace etforge::cli {
namespace {

// From "0,8-11" or "all".
std::vector<Rank> parse_ranks(std::string_view text, Rank num_npus) {
  const std::string all = fmt::format("0-{}", num_npus - 1);
  std::vector<Rank> ranks;
  for (std::string_view rest = text == "all" ? all : text; ranks.empty() || !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    const std::optional<std::uint64_t> first = parse_unsigned(item.substr(0, item.find('-')));
    const std::optional<std::uint64_t> last = parse_unsigned(item.substr(item.find('-') + 1));
    if (!first || !last || *first > *last || *last >= num_npus) {
      throw Error(code::kUsage,
                  fmt::format("--timeline_ranks takes ranks among {}, not `{}`", all, item),
                  "write `all`, or a list such as 0,8-11");
    }
    for (std::uint64_t rank = *first; rank <= *last; ++rank)
      ranks.push_back(static_cast<Rank>(rank));
  }
  return ranks;
}

SimulationOptions simulation_options(const Arguments& arguments) {
  SimulationOptions options{
      .engine = choice_of(arguments, "engine", kEngineKinds, EngineKind::kBuiltin),
      .recosts_transfers = arguments.has("recost") || arguments.has("recost_network"),
      .recosts_compute = arguments.has("recost") || arguments.has("recost_compute")};
  if (arguments.has("timeline_ranks") && !arguments.has("timeline"))
    throw Error(code::kUsage, "--timeline_ranks needs --timeline FILE");
  if (arguments.has("record") && options.engine != EngineKind::kBuiltin)
    throw Error(code::kUsage, "--record is for --engine builtin");
  if (arguments.has("per_rank") && !arguments.has("json"))
    throw Error(code::kUsage, "--per_rank needs --json");
  if (options.engine != EngineKind::kAstraSim) {
    for (const std::string_view flag : {"output", "timeout"}) {
      if (arguments.has(flag))
        throw Error(code::kUsage, fmt::format("--{} is for --engine astra-sim", flag));
    }
    return options;
  }
  const char* from_environment = std::getenv("ASTRA_SIM");
  options.astra.program =
      arguments.text("astra_sim").value_or(from_environment ? from_environment : "");
  if (options.astra.program.empty())
    throw Error(code::kAstraFailed, "--engine astra-sim needs ASTRA-sim's executable",
                "name it with --astra_sim PATH or $ASTRA_SIM, or use --engine astra-model");
  options.astra.folder = arguments.text("output").value_or("");
  if (const std::optional<std::string> text = arguments.text("timeout")) {
    const std::optional<double> time =
        parse_quantity(parse_double(*text) ? *text + "s" : *text, measures::kTime);
    if (!time || !(*time > 0))
      throw Error(code::kUsage,
                  fmt::format("--timeout takes seconds, or a time such as 500ms, not `{}`", *text));
    options.astra.timeout =
        static_cast<Nanoseconds>(std::min(*time, static_cast<double>(kLongestDuration)));
  }
  return options;
}

Json finish_times(const Simulation& simulation, Rank num_npus) {
  std::vector<Nanoseconds> ends(simulation.matching->classes());
  for (ClassIndex owner = 0; owner < ends.size(); ++owner) ends[owner] = simulation.end_of(owner);
  Json list = Json::array();
  for (Rank rank = 0; rank < num_npus; ++rank)
    list.push(ends[simulation.matching->folding().class_of[rank]]);
  return list;
}

bool run_simulate(const Arguments& arguments, Console& console) {
  SimulationOptions options = simulation_options(arguments);
  const InputOptions loading = input_options(arguments, console);
  Input input = load_input(arguments, loading, console);
  const Rank num_npus = input.num_npus();
  const std::vector<Rank> shown = arguments.has("timeline_ranks")
                                      ? parse_ranks(*arguments.text("timeline_ranks"), num_npus)
                                      : std::vector<Rank>();
  const Platform platform = input.platform();
  options.is_ready_for_astra = input.has_stored_astra_config();
  const bool names_system =
      !loading.system.empty() || std::ranges::any_of(loading.settings, [](const auto& setting) {
        return setting.first.starts_with("system.");
      });
  options.expects_new_durations =
      arguments.has("recost") || (names_system && !options.recosts() && !input.is_workload());
  options.folding = loading.folding();
  options.astra.origin = input.origin;
  options.astra.limits = loading.limits;
  options.astra.progress = console.progress("Writing");

  std::optional<InterruptScope> interrupts;
  if (options.engine == EngineKind::kAstraSim) interrupts.emplace();
  Simulation simulation = simulate(std::move(input.set), platform, options);
  interrupts.reset();
  if (!console.report(std::move(simulation.findings))) return false;

  if (const std::optional<std::string> file = arguments.text("timeline")) {
    replace_file(*file, timeline_of(simulation, shown));
    console.note(fmt::format("Wrote the timeline to {}; Perfetto opens it", *file));
  }
  if (const std::optional<std::string> folder = arguments.text("record")) {
    interrupts.emplace();
    console.report(write_output_folder(*folder, as_recorded(simulation), platform, Target::kChakra,
                                       input.origin, loading.limits, console.progress("Writing"))
                       .warnings);
    console.note("Wrote the traces with these times to " + *folder);
  }
  const Breakdown result = break_down(simulation, platform.system.device);
  Json json = result.to_json();
  json.add("engine", name_of(options.engine));
  json.add("system", platform.system.name);
  json.add("dims", Json::array(platform.system.shape().sizes));
  if (arguments.has("per_rank")) json.add("finish_ns_by_rank", finish_times(simulation, num_npus));
  console.result(fmt::format("{} on {} of {} ({}), engine {}\n\n{}", arguments.positional()[0],
                             count_of(num_npus, "NPU"), platform.system.name,
                             platform.system.shape().to_string(), name_of(options.engine),
                             breakdown_text(result, platform.system.device)),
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
      with_input_flags(
          {{"engine", "ENGINE", "builtin (default), astra-model or astra-sim"},
           {"recost", "",
            "Model the nodes that give their work or size, even if they have a duration"},
           {"recost_network", "", "The same for transfers only"},
           {"recost_compute", "", "The same for compute only"},
           {"per_rank", "", "Add each rank's finish time to the JSON"},
           {"timeline", "FILE", "Write a timeline for Perfetto"},
           {"timeline_ranks", "0,8-11", "Its ranks, or all (default: one of each class)"},
           {"record", "DIR", "Write the traces with the simulated times, as if they were recorded"},
           {"astra_sim", "PATH", "ASTRA-sim's executable (default: $ASTRA_SIM)"},
           {"timeout", "SECONDS", "How long ASTRA-sim may run (default: 3600)"},
           {"output", "DIR", "Keep the folder that ASTRA-sim runs", 'o'}}),
      run_simulate};
}

}  // namespace etforge::cli
