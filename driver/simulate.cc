#include "etforge/driver/simulate.h"

#include <algorithm>

#include "etforge/base/process.h"
#include "etforge/cost/cost_model.h"
#include "etforge/cost/memory_use.h"
#include "etforge/driver/platform_checks.h"
#include "etforge/simulator/builtin/builtin_rules.h"
#include "etforge/simulator_bridge/checks/astra_checks.h"
#include "etforge/simulator_bridge/model/astra_rules.h"
#include "etforge/simulator_bridge/model/congestion/congestion_aware.h"
#include "etforge/system/recorded_device.h"
#include "etforge/verifier/verify.h"

namespace etforge {
namespace {

void forget_durations(TraceSet& set, const SimulationOptions& options) {
  for (Graph& graph : set.graphs) {
    for (Node& node : graph.nodes) {
      const bool moves_data = node.is_collective() || node.is_message() || node.is_memory();
      if (moves_data ? !options.recosts_transfers
                     : !options.recosts_compute || !node.has_work() || node.on_host)
        continue;
      // A node of unknown size or work cannot be modelled, so it keeps its duration.
      if (is_amount_unknown(graph, node)) continue;
      node.origin = node.has_work() ? DurationOrigin::kModelled : DurationOrigin::kGiven;
      node.duration = 0;
    }
  }
}

Diagnostics note_kept_durations(const TraceSet& set, bool was_recosted) {
  const std::vector<std::vector<Rank>> ranks = set.ranks_by_graph();
  Total kept = 0;
  for (GraphIndex i = 0; i < set.graphs.size(); ++i) {
    for (const Node& node : set.graphs[i].nodes)
      kept += has_own_time(node) ? Total{ranks[i].size()} * node.duration : 0;
  }
  if (kept == 0) return {};
  return {as_warning({code::kKeptDurations,
                      "nodes that take " +
                          format_time(static_cast<Nanoseconds>(
                              std::min<Total>(kept / set.num_npus(), INT64_MAX))) +
                          " a rank keep their own durations, whatever the system",
                      was_recosted ? "they give no FLOPs or bytes to model, or run on the host"
                                   : "--recost models those that give their work or size"})};
}

// Does all but the run. `system` has the network that it will run on. Returns how the set was
// folded, unless there is an error.
std::optional<FoldOptions> prepare_builtin(TraceSet source, const Platform& platform,
                                           const System& system, const SimulationOptions& options,
                                           Simulation& result) {
  result.findings = restore_source(source, options.folding);
  if (has_errors(result.findings)) return std::nullopt;
  if (options.recosts()) forget_durations(source, options);
  append(result.findings, check_use_of_platform(source, platform, TimedBy::kBuiltin));
  if (options.report_early) options.report_early(std::exchange(result.findings, {}));
  model_durations(source, system);
  options.what_if.apply(source);
  result.set = std::make_unique<TraceSet>(std::move(source));
  const TraceSet& set = *result.set;
  FoldOptions folding = builtin_folding(set, system, options.folding);
  // Slow parts change no order, so the verifier need not tell their ranks apart.
  const bool is_even = !system.imperfections.slows_compute();
  append(result.findings,
         verify(set, is_even ? folding : options.folding, {.keep_matching = &result.matching}));
  require_all_ranks(result.findings);
  if (has_errors(result.findings)) return std::nullopt;
  if (!is_even)
    result.matching = std::make_unique<Matching>(set, result.matching->issue_orders(), folding);
  append(result.findings, check_memory(set, system));
  if (options.expects_new_durations)
    append(result.findings, note_kept_durations(set, options.recosts()));
  return folding;
}

void simulate_builtin(TraceSet source, const Platform& platform, const SimulationOptions& options,
                      Simulation& result) {
  System system = platform.system;
  options.what_if.apply(system);
  if (const std::optional<FoldOptions> folding =
          prepare_builtin(std::move(source), platform, system, options, result))
    run_builtin(std::array{BuiltinJob{system, *folding, result}});
}

Prepared prepare_for_astra(TraceSet set, const Platform& platform,
                           const SimulationOptions& options) {
  Diagnostics findings;
  const bool is_edited = options.recosts() || !options.what_if.is_empty();
  if (options.is_ready_for_astra && !is_edited) {
    Diagnostics stored = verify_for_astra(set, platform.astra, options.folding);
    require_all_ranks(stored);
    const Diagnostic* fault = first_error(stored);
    if (!fault) {
      append(stored, check_stand_in_device(platform.system));
      return {std::move(set), std::move(stored)};
    }
    findings.push_back(
        as_warning({.code = code::kLoweredFirst,
                    .message = "ASTRA-sim cannot run these files as they are, so this is the time "
                               "of what `etforge generate` makes of them",
                    .notes = {fault->message}}));
  }
  if (is_edited) {
    append(findings, restore_source(set, options.folding));
    forget_durations(set, options);
    options.what_if.apply_for_good(set, platform.system);
  }
  Prepared prepared = prepare(std::move(set), platform, Target::kAstraSim, options.folding);
  if (!has_errors(prepared.findings)) append(prepared.findings, std::move(findings));
  return prepared;
}

Timetable run_in_astra_sim(const Matching& matching, Platform platform, const AstraRun& run) {
  run.program.check();
  const TemporaryFolder scratch;
  const Path folder =
      run.folder.empty() ? scratch.path() / "run" : std::filesystem::absolute(run.folder);
  platform.astra.set("trace-enabled", "1");
  platform.astra_settings.emplace_back("trace-enabled", "1");
  write_output_folder(folder, matching.set(), platform, Target::kAstraSim, run.origin, run.limits,
                      run.progress, {.keeps_input = run.keeps_input});
  return run_astra_sim(run.program, folder, matching, run.progress);
}

void simulate_astra(TraceSet source, const Platform& platform, const SimulationOptions& options,
                    Simulation& result) {
  const bool is_model = options.engine == EngineKind::kAstraModel;
  if (is_model) result.findings = check_astra_model(platform.astra);
  const bool is_aware = is_model && options.is_congestion_aware;
  if (is_aware) append(result.findings, check_congestion_aware(platform.astra));
  if (!platform.system.imperfections.slow_links.empty())
    result.findings.push_back(even_links_finding());
  if (has_errors(result.findings)) return;
  Prepared prepared = prepare_for_astra(std::move(source), platform, options);
  result.findings = std::move(prepared.findings);
  if (has_errors(result.findings)) return;
  result.set = std::make_unique<TraceSet>(std::move(prepared.set));
  const TraceSet& set = *result.set;
  FoldOptions folding = astra_folding(set, platform.astra, options.folding);
  if (!is_model || is_aware) {
    result.sample = fold(set, folding).first_rank;
    folding.fold = false;
  }
  result.matching = std::make_unique<Matching>(set, IssueOrders(set), folding);
  if (is_aware) {
    result.times = RunTimes(run_congestion_aware(*result.matching, platform.astra, folding.limits));
    return;
  }
  result.times = RunTimes(
      is_model ? Engine::run(*result.matching,
                             *astra_rules(*result.matching, platform.astra, result.findings))
               : run_in_astra_sim(*result.matching, platform, options.astra));
}

}  // namespace

std::string_view name_of(EngineKind kind) {
  static constexpr std::array<std::string_view, kEngineKinds> kNames = {"builtin", "astra-model",
                                                                        "astra-sim"};
  return kNames.at(static_cast<std::size_t>(kind));
}

bool uses_compute_durations(EngineKind engine, const Platform& platform) {
  const bool is_astra = engine == EngineKind::kAstraModel || engine == EngineKind::kAstraSim;
  return !is_astra || !platform.astra.is_on("roofline-enabled");
}

Simulation simulate(TraceSet set, const Platform& platform, const SimulationOptions& options) {
  Simulation result;
  try {
    if (options.engine == EngineKind::kBuiltin) {
      simulate_builtin(std::move(set), platform, options, result);
    } else {
      simulate_astra(std::move(set), platform, options, result);
    }
  } catch (const Error& error) {
    // Keep the warnings so far, which may explain the error.
    result.findings.push_back(error.diagnostic());
  }
  return result;
}

std::vector<SharedRun> simulate_together(std::vector<PlacedJob> jobs, const System& cluster) {
  std::vector<SharedRun> runs(jobs.size());
  std::vector<System> systems;
  systems.reserve(jobs.size());
  std::vector<BuiltinJob> ready;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    System& system = systems.emplace_back(jobs[i].platform.system);
    jobs[i].options.what_if.apply(system);
    system.network = cluster.network;
    system.fabric = cluster.fabric;
    system.imperfections.seed = cluster.imperfections.seed;
    system.placement = {Placement::Kind::kListed, jobs[i].npus};
    Simulation& result = runs[i].simulation;
    const std::optional<FoldOptions> folding =
        prepare_builtin(std::move(jobs[i].set), jobs[i].platform, system, jobs[i].options, result);
    if (!folding) return runs;
    ready.push_back({system, *folding, result, jobs[i].start});
  }
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    run_builtin({&ready[i], 1});
    runs[i].time_alone = std::ranges::max(runs[i].simulation.ends_by_rank());
  }
  if (jobs.size() > 1) run_builtin(ready);
  return runs;
}

std::optional<Simulation> simulate_lowered(const TraceSet& lowered, const AstraConfig& config,
                                           const FoldOptions& folding) {
  if (has_errors(check_astra_model(config))) return std::nullopt;
  try {
    Simulation run{.matching = std::make_unique<Matching>(lowered, IssueOrders(lowered),
                                                          astra_folding(lowered, config, folding))};
    run.times =
        RunTimes(Engine::run(*run.matching, *astra_rules(*run.matching, config, run.findings)));
    return run;
  } catch (const Error& error) {
    if (error.diagnostic().code != code::kNotModelled) throw;
    return std::nullopt;
  }
}

Nanoseconds time_of_rerun(const TraceSet& set, const System& system, const FoldOptions& folding) {
  const FoldOptions own = builtin_folding(set, system, folding);
  Simulation run{.matching = std::make_unique<Matching>(set, IssueOrders(set), own)};
  run_builtin(std::array{BuiltinJob{system, own, run}});
  return std::ranges::max(run.ends_by_rank());
}

Simulation simulate_as_measured(TraceSet set, Platform platform, const FoldOptions& folding) {
  platform.system.imperfections = {};
  return simulate(std::move(set), platform, {.folding = folding});
}

}  // namespace etforge
