#include "etforge/api/commands/scenario.h"

#include <fmt/format.h>

#include "etforge/analysis/breakdown.h"
#include "etforge/api/commands/simulated_input.h"
#include "etforge/api/scenario_file.h"
#include "etforge/api/text/fabric_text.h"
#include "etforge/api/text/table.h"
#include "etforge/base/output/output_file.h"
#include "etforge/driver/joined_jobs.h"
#include "etforge/driver/prepare.h"
#include "etforge/input/sorted_settings.h"
#include "etforge/system/fabric/allocation.h"
#include "etforge/system/fabric/builders.h"
#include "etforge/verifier/verify.h"

namespace etforge::api {
namespace {

struct LoadedScenario {
  ScenarioFile file;
  InputOptions options;  // Of the cluster.
  System cluster;        // It has a fabric, even if the options name none.
  std::vector<PlacedJob> jobs;
};

System cluster_for(const std::vector<Allotment>& jobs, const InputOptions& options) {
  const PlatformChoice choice(sort_settings(options).platform);
  const Dimension inner = choice.system().network[0];
  const Rank machine_size = inner.topology == Topology::kRing ? 1 : std::max<Rank>(inner.size, 1);
  const std::uint64_t npus = options.num_npus ? *options.num_npus
                                              : std::optional<std::uint64_t>(choice.num_npus())
                                                    .value_or(npus_needed(jobs, machine_size));
  if (npus > options.limits.max_npus)
    exceed_limit(count_of(npus, "NPU") + " are too many", "max_npus", options.limits.max_npus);
  System cluster = choice.settle(static_cast<Rank>(npus)).system;
  if (!cluster.imperfections.slow_links.empty())
    throw Error(code::kBadScenario,
                "a scenario has no slow links by rank, since each job has ranks of its own",
                "name the fabric's links, as in --set system.fabric.links.npu7=50%");
  if (!cluster.fabric)
    cluster.set("fabric", inner.topology == Topology::kRing ? "torus" : "fat-tree");
  return cluster;
}

LoadedScenario load_scenario(const std::string& name, const Job& flags,
                             const SimulationOptions& timing, Session& session) {
  LoadedScenario scenario{ScenarioFile::read(name, flags, session.limits())};
  scenario.options = input_options(scenario.file.cluster, session);
  std::vector<Allotment> wanted;
  for (const ScenarioFile::Entry& entry : scenario.file.jobs) {
    try {
      const InputOptions options = input_options(entry.job, session);
      Input input = load_input({entry.input}, options, session);
      PlacedJob job{.platform = input.platform(), .options = timing, .start = entry.start};
      input.complete(job.options, options);
      job.set = std::move(input.set);
      wanted.push_back({entry.name,
                        Placement::read(entry.placement, entry.placement, session.limits()),
                        input.num_npus(), job.platform.system.network[0].size});
      scenario.jobs.push_back(std::move(job));
    } catch (const Error& error) {
      Diagnostic finding = error.diagnostic();
      finding.notes.push_back(fmt::format("in `{}` of {}", entry.name, name));
      throw Error(std::move(finding));
    }
  }
  scenario.cluster = cluster_for(wanted, scenario.options);
  std::vector<std::vector<Rank>> npus =
      allocate_npus(wanted, build_fabric(scenario.cluster), scenario.cluster.imperfections.seed);
  for (std::size_t i = 0; i < npus.size(); ++i) scenario.jobs[i].npus = std::move(npus[i]);
  return scenario;
}

void require_of_job(const std::string& job, Diagnostics findings, Session& session) {
  for (Diagnostic& finding : findings) finding.notes.push_back(fmt::format("in `{}`", job));
  session.require(std::move(findings));
}

void refuse_flags_of_one_job(const SimulateRequest& request, const SimulationOptions& timing) {
  for (const auto& [flag, is_given] : {std::pair("--engine", timing.engine != EngineKind::kBuiltin),
                                       {"--timeline", request.timeline.has_value()},
                                       {"--record", request.record.has_value()},
                                       {"--output", request.output.has_value()}}) {
    if (is_given)
      throw Error(code::kUsage, fmt::format("{} is for one job, not for a scenario", flag),
                  "`etforge generate` writes a scenario as one job");
  }
}

}  // namespace

void simulate_scenario(const SimulateRequest& request, Session& session) {
  const SimulationOptions timing = simulation_options(request.timing);
  refuse_flags_of_one_job(request, timing);
  const std::string& name = request.inputs[0].name;
  LoadedScenario scenario = load_scenario(name, request.job, timing, session);
  std::vector<System> systems;
  systems.reserve(scenario.jobs.size());
  std::vector<std::vector<Rank>> npus;
  for (const PlacedJob& job : scenario.jobs) {
    systems.push_back(job.platform.system);
    npus.push_back(job.npus);
  }
  std::vector<SharedRun> runs = simulate_together(std::move(scenario.jobs), scenario.cluster);
  for (std::size_t i = 0; i < runs.size(); ++i)
    require_of_job(scenario.file.jobs[i].name, std::move(runs[i].simulation.findings), session);

  Table table("lrrrrr");
  table.add({"job", "NPUs", "start", "time", "alone", "slowdown"});
  Json jobs = Json::array();
  Simulation all{.fabric = runs[0].simulation.fabric,
                 .arc_bytes = std::vector<double>(runs[0].simulation.arc_bytes.size())};
  Nanoseconds end = 0;
  Nanoseconds lost_by_last = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const ScenarioFile::Entry& entry = scenario.file.jobs[i];
    const auto& [simulation, alone] = runs[i];
    const Breakdown result = break_down(simulation, systems[i]);
    const double slowdown =
        alone > 0 ? static_cast<double>(result.time) / static_cast<double>(alone) - 1 : 0;
    table.add({entry.name, format_count(result.num_npus), format_time(entry.start),
               format_time(result.time), format_time(alone),
               fmt::format("{:+.1f}%", 100 * slowdown)});
    Json job = Json::object({{"name", entry.name},
                             {"input", entry.input},
                             {"start_ns", entry.start},
                             {"time_ns", result.time},
                             {"alone_ns", alone},
                             {"slowdown", slowdown},
                             {"result", result.to_json()}});
    if (request.per_rank) job.add("finish_ns_by_rank", Json::array(simulation.ends_by_rank()));
    jobs.push(std::move(job));
    for (std::size_t arc = 0; arc < all.arc_bytes.size(); ++arc)
      all.arc_bytes[arc] += simulation.arc_bytes[arc];
    if (entry.start + result.time < end) continue;
    end = entry.start + result.time;
    lost_by_last = result.sharing;
  }
  if (const Text& file = request.flows) {
    std::string text = kFlowsHeading;
    for (std::size_t i = 0; i < runs.size(); ++i)
      text += flows_csv(runs[i].simulation, npus[i], scenario.file.jobs[i].start);
    replace_file(*file, text);
    session.note("Wrote the messages to " + *file);
  }
  if (const Text& file = request.links) {
    replace_file(*file, links_csv(all, end));
    session.note("Wrote the links' loads to " + *file);
  }
  const std::string& fabric_name = scenario.cluster.fabric->name;
  const FabricUse use(all, end);
  session.answer(fmt::format("{} on {} of {}\n\n{}{}", name, count_of(all.fabric->npus, "NPU"),
                             scenario.cluster.name, table.text(),
                             fabric_use_text(fabric_name, use, lost_by_last, end)),
                 Json::object({{"time_ns", end},
                               {"system", scenario.cluster.name},
                               {"jobs", jobs},
                               {"fabric", use.to_json(fabric_name, lost_by_last)}}));
}

std::pair<Input, InputOptions> joined_scenario(const std::string& name, const Job& flags,
                                               Session& session) {
  LoadedScenario scenario = load_scenario(name, flags, {}, session);
  InputOptions& options = scenario.options;
  Rank npus = scenario.cluster.shape().num_npus();
  for (std::size_t i = 0; i < scenario.jobs.size(); ++i) {
    PlacedJob& job = scenario.jobs[i];
    require_of_job(scenario.file.jobs[i].name, restore_source(job.set, options.folding()), session);
    Diagnostics findings = verify(job.set, options.folding());
    require_all_ranks(findings);
    if (has_errors(findings))
      require_of_job(scenario.file.jobs[i].name, std::move(findings), session);
    if (std::ranges::max(job.npus) >= npus) npus = build_fabric(scenario.cluster).npus;
  }
  // The jobs' durations include these already.
  std::erase_if(options.settings, [](const auto& setting) {
    return setting.first == "system.jitter" || setting.first.starts_with("system.slow_ranks");
  });
  options.num_npus = npus;
  Input input =
      Input::from_set(join_jobs(std::move(scenario.jobs), npus, options.limits), name, options);
  return {std::move(input), std::move(options)};
}

}  // namespace etforge::api
