#include "etforge/api/commands/simulated_input.h"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "etforge/api/commands/scenario.h"
#include "etforge/api/scenario_file.h"
#include "etforge/driver/platform_checks.h"
#include "etforge/trace/duration.h"

namespace etforge::api {
namespace {

std::vector<Rank> listed_ranks(const Text& timeline_ranks, Rank num_npus) {
  const std::optional<RankSet> chosen = ranks_of(timeline_ranks, "timeline_ranks");
  check_ranks(chosen, "timeline_ranks", num_npus);
  std::vector<Rank> ranks;
  for (Rank rank = 0; timeline_ranks && rank < num_npus; ++rank) {
    if (!chosen || chosen->contains(rank)) ranks.push_back(rank);
  }
  return ranks;
}

std::pair<Input, InputOptions> load_job_or_scenario(const Inputs& inputs, const Job& job,
                                                    Session& session) {
  if (ScenarioFile::is_named_by(inputs, session.limits()))
    return joined_scenario(inputs[0].name, job, session);
  InputOptions loading = input_options(job, session);
  Input input = load_input(inputs, loading, session);
  return {std::move(input), std::move(loading)};
}

}  // namespace

Options options_of(Timing& timing) {
  return {
      {"engine", "ENGINE", "builtin (default), astra-model or astra-sim", &timing.engine},
      {"congestion_aware", "", "For astra-model: messages queue for links, as in that back end",
       &timing.congestion_aware},
      {"recost", "", "Model the nodes that give their work or size, even if they have a duration",
       &timing.recost},
      {"recost_network", "", "The same for transfers only", &timing.recost_network},
      {"recost_compute", "", "The same for compute only", &timing.recost_compute},
      {"astra_sim", "PATH", "ASTRA-sim's executable (default: $ASTRA_SIM)", &timing.astra_sim},
      {"timeout", "SECONDS", "How long ASTRA-sim may run (default: 3600)", &timing.timeout}};
}

SimulationOptions simulation_options(const Timing& timing) {
  SimulationOptions options{
      .engine = choice_of(timing.engine, "engine", kEngineKinds, EngineKind::kBuiltin),
      .is_congestion_aware = timing.congestion_aware,
      .recosts_transfers = timing.recost || timing.recost_network,
      .recosts_compute = timing.recost || timing.recost_compute};
  if (timing.congestion_aware && options.engine != EngineKind::kAstraModel)
    throw Error(code::kUsage, "--congestion_aware is for --engine astra-model",
                options.engine == EngineKind::kAstraSim
                    ? "name that back end's executable with --astra_sim PATH"
                    : "");
  if (options.engine != EngineKind::kAstraSim) {
    if (timing.timeout) throw Error(code::kUsage, "--timeout is for --engine astra-sim");
    return options;
  }
  const char* from_environment = std::getenv("ASTRA_SIM");
  options.astra.program.path = timing.astra_sim.value_or(from_environment ? from_environment : "");
  if (options.astra.program.path.empty())
    throw Error(code::kAstraFailed, "--engine astra-sim needs ASTRA-sim's executable",
                "name it with --astra_sim PATH or $ASTRA_SIM, or use --engine astra-model");
  if (const Text& text = timing.timeout) {
    options.astra.program.timeout = parse_duration(*text).value_or(0);
    if (options.astra.program.timeout == 0)
      throw Error(code::kUsage,
                  fmt::format("--timeout takes seconds, or a time such as 500ms, not `{}`", *text));
  }
  return options;
}

FinishedRun SimulatedInput::finished(const Breakdown& breakdown) const {
  FinishedRun run{simulation, breakdown, platform.system, loading.folding()};
  loading.what_if.apply(run.system);
  return run;
}

SimulatedInput simulate_input(const Inputs& inputs, const Job& job, const Text& timeline_ranks,
                              SimulationOptions options, Session& session) {
  auto [input, loading] = load_job_or_scenario(inputs, job, session);
  const Rank num_npus = input.num_npus();
  std::vector<Rank> shown = listed_ranks(timeline_ranks, num_npus);
  Platform platform = input.platform();
  input.complete(options, loading);
  options.astra.progress = session.progress("Writing");

  std::optional<Session::Writing> writing;
  if (options.engine == EngineKind::kAstraSim) writing.emplace(session);
  Simulation simulation = etforge::simulate(std::move(input.set), platform, options);
  if (!has_errors(simulation.findings) && options.engine == EngineKind::kBuiltin)
    check_efficiency_keys(*simulation.set, platform);
  if (simulation.matching && simulation.matching->folding().has_given_up)
    session.note(fmt::format("Each rank was simulated by itself, in {}, because {}.",
                             count_of(simulation.matching->classes(), "class"), kWhyUnfolded));
  if (simulation.fabric && is_hashed(platform.system.fabric->routing) && !simulation.sample.empty())
    session.note(
        "Each rank was simulated by itself, because hashed paths differ between all of them.");
  return {std::move(loading),  std::move(input.origin), num_npus,
          std::move(platform), std::move(shown),        std::move(simulation)};
}

}  // namespace etforge::api
