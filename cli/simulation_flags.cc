#include "etforge/cli/simulation_flags.h"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

namespace etforge::cli {
namespace {

std::vector<Rank> timeline_ranks(const Arguments& arguments, Rank num_npus) {
  const std::optional<RankSet> chosen = ranks_of(arguments, "timeline_ranks");
  check_ranks(chosen, "timeline_ranks", num_npus);
  std::vector<Rank> ranks;
  for (Rank rank = 0; arguments.has("timeline_ranks") && rank < num_npus; ++rank) {
    if (!chosen || chosen->contains(rank)) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace

Flags with_simulation_flags(Flags own) {
  own.insert(
      own.end(),
      {{"engine", "ENGINE", "builtin (default), astra-model or astra-sim"},
       {"recost", "", "Model the nodes that give their work or size, even if they have a duration"},
       {"recost_network", "", "The same for transfers only"},
       {"recost_compute", "", "The same for compute only"},
       {"astra_sim", "PATH", "ASTRA-sim's executable (default: $ASTRA_SIM)"},
       {"timeout", "SECONDS", "How long ASTRA-sim may run (default: 3600)"}});
  return with_input_flags(std::move(own));
}

SimulationOptions simulation_options(const Arguments& arguments) {
  SimulationOptions options{
      .engine = choice_of(arguments, "engine", kEngineKinds, EngineKind::kBuiltin),
      .recosts_transfers = arguments.has("recost") || arguments.has("recost_network"),
      .recosts_compute = arguments.has("recost") || arguments.has("recost_compute")};
  if (options.engine != EngineKind::kAstraSim) {
    if (arguments.has("timeout")) throw Error(code::kUsage, "--timeout is for --engine astra-sim");
    return options;
  }
  const char* from_environment = std::getenv("ASTRA_SIM");
  options.astra.program.path =
      arguments.text("astra_sim").value_or(from_environment ? from_environment : "");
  if (options.astra.program.path.empty())
    throw Error(code::kAstraFailed, "--engine astra-sim needs ASTRA-sim's executable",
                "name it with --astra_sim PATH or $ASTRA_SIM, or use --engine astra-model");
  if (const std::optional<std::string> text = arguments.text("timeout")) {
    const std::optional<double> time =
        parse_quantity(parse_double(*text) ? *text + "s" : *text, measures::kTime);
    if (!time || !(*time > 0))
      throw Error(code::kUsage,
                  fmt::format("--timeout takes seconds, or a time such as 500ms, not `{}`", *text));
    options.astra.program.timeout =
        static_cast<Nanoseconds>(std::min(*time, static_cast<double>(kLongestDuration)));
  }
  return options;
}

SimulatedInput simulate_input(const Arguments& arguments, SimulationOptions options,
                              Console& console) {
  InputOptions loading = input_options(arguments, console);
  Input input = load_input(arguments, loading, console);
  const Rank num_npus = input.num_npus();
  std::vector<Rank> shown = timeline_ranks(arguments, num_npus);
  Platform platform = input.platform();
  input.complete(options, loading);
  options.astra.progress = console.progress("Writing");

  std::optional<InterruptScope> interrupts;
  if (options.engine == EngineKind::kAstraSim) interrupts.emplace();
  Simulation simulation = simulate(std::move(input.set), platform, options);
  if (simulation.matching && simulation.matching->folding().has_given_up)
    console.note(fmt::format("Each rank was simulated by itself, in {}, because {}.",
                             count_of(simulation.matching->classes(), "class"), kWhyUnfolded));
  return {std::move(loading),  std::move(input.origin), num_npus,
          std::move(platform), std::move(shown),        std::move(simulation)};
}

}  // namespace etforge::cli
