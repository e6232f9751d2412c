#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/analysis/result_tables.h"
#include "etforge/analysis/simulated_run.h"
#include "etforge/analysis/timeline.h"
#include "etforge/api/commands/scenario.h"
#include "etforge/api/commands/simulated_input.h"
#include "etforge/api/scenario_file.h"
#include "etforge/api/text/breakdown_text.h"
#include "etforge/api/text/fabric_text.h"
#include "etforge/base/output/output_file.h"
#include "etforge/cost/cost_model.h"

namespace etforge::api {
namespace {

Json bases_json(const std::array<double, kBases>& shares) {
  Json json = Json::object();
  for (unsigned i = 0; i < kBases; ++i)
    json.add(std::string(name_of(static_cast<Basis>(i))), shares.at(i));
  return json;
}

std::string bases_text(const std::array<double, kBases>& shares) {
  std::vector<std::string> parts;
  for (unsigned i = 0; i < kBases; ++i) {
    if (shares.at(i) > 0)
      parts.push_back(
          fmt::format("{:.1f}% {}", 100 * shares.at(i), name_of(static_cast<Basis>(i))));
  }
  return parts.empty() ? "" : fmt::format("\nCompute time by basis: {}\n", fmt::join(parts, ", "));
}

bool names_table(const Text& output) { return output && output->ends_with(".csv"); }

void write_tables(const SimulateRequest& request, const Simulation& simulation, Nanoseconds time,
                  Session& session) {
  if (const Text& file = request.output; file && names_table(file)) {
    replace_file(*file, ranks_csv(simulation, time));
    session.note("Wrote each rank's times to " + *file);
  }
  if (const Text& file = request.flows) {
    const std::string rows = flows_csv(simulation);
    replace_file(*file, kFlowsHeading + rows);
    session.note(rows.empty()
                     ? "Wrote only a header to " + *file +
                           ", since the job has no messages; --expand turns collectives into those"
                     : "Wrote the messages to " + *file);
  }
  if (const Text& file = request.links) {
    replace_file(*file, links_csv(simulation, time));
    session.note("Wrote the links' loads to " + *file);
  }
}

void run_simulate(const SimulateRequest& request, Session& session) {
  if (request.timeline_ranks && !request.timeline)
    throw Error(code::kUsage, "--timeline_ranks needs --timeline FILE");

  if (ScenarioFile::is_named_by(request.inputs, session.limits())) {
    simulate_scenario(request, session);
    return;
  }

  SimulationOptions options = simulation_options(request.timing);
  const bool keeps_folder = request.output && !names_table(request.output);
  if (keeps_folder && options.engine != EngineKind::kAstraSim)
    throw Error(code::kUsage, "--output takes a .csv file, or a folder for --engine astra-sim");
  if (request.record && options.engine != EngineKind::kBuiltin)
    throw Error(code::kUsage, "--record is for --engine builtin");
  if (keeps_folder) options.astra.folder = request.output.value_or("");
  options.report_early = [&](Diagnostics findings) { session.require(std::move(findings)); };
  SimulatedInput run =
      simulate_input(request.inputs, request.job, request.timeline_ranks, options, session);
  auto& [loading, origin, num_npus, platform, shown, simulation] = run;
  session.require(std::move(simulation.findings));
  if (request.links && !simulation.fabric)
    throw Error(code::kUsage, "--links needs a fabric, and the builtin engine",
                "--fabric fat-tree is like the system's own network");

  if (const Text& file = request.timeline) {
    replace_file(*file, timeline_of(simulation, shown));
    session.note(fmt::format("Wrote the timeline to {}; Perfetto opens it", *file));
  }
  if (const Text& folder = request.record) {
    const Session::Writing writing(session);
    session.report_after_writing(write_output_folder(*folder, as_recorded(simulation), platform,
                                                     Target::kChakra, origin, loading.limits,
                                                     session.progress("Writing"))
                                     .warnings);
    session.note("Wrote the traces with these times to " + *folder);
  }
  const Breakdown result = break_down(simulation, platform.system);
  write_tables(request, simulation, result.time, session);
  Json json = result.to_json();
  if (options.engine == EngineKind::kBuiltin) {
    json.add("compute_slowdown_ns", result.slowdown);
    json.add("host_wait_ns", result.host_wait);
    run.finished(result).add_summary(json);
  }
  const std::array<double, kBases> bases =
      shares_by_basis(simulation.matching->set(), platform.system);
  json.add("compute_share_by_basis", bases_json(bases));
  std::string of_fabric;
  if (simulation.fabric) {
    const FabricUse use(simulation, result.time);
    json.add("fabric", use.to_json(platform.system.fabric->name, result.sharing));
    of_fabric = fabric_use_text(platform.system.fabric->name, use, result.sharing, result.time);
  }
  json.add("classes", simulation.matching->classes());
  json.add("engine", name_of(options.engine));
  if (options.is_congestion_aware) json.add("congestion_aware", true);
  json.add("system", platform.system.name);
  json.add("dims", Json::array(platform.system.shape().sizes));
  if (request.per_rank) json.add("finish_ns_by_rank", Json::array(simulation.ends_by_rank()));
  const std::string summary = json["summary"].text();
  session.answer(
      fmt::format("{} on {} of {} ({}), stack {}, engine {}{}\n\n{}", request.inputs[0].name,
                  count_of(num_npus, "NPU"), platform.system.name,
                  platform.system.shape().to_string(), platform.system.stack.name,
                  name_of(options.engine), options.is_congestion_aware ? " (congestion-aware)" : "",
                  breakdown_text(result, summary, platform.system, options.engine) + of_fabric +
                      bases_text(bases)),
      std::move(json));
}

}  // namespace

Options options_of(SimulateRequest& request) {
  return joined(
      {{{"per_rank", "", "Add each rank's finish time to the JSON", &request.per_rank},
        {"timeline", "FILE", "Write a timeline for Perfetto", &request.timeline, Writes::kYes},
        {"timeline_ranks", "0,8-11", "Its ranks, or all (default: one of each class)",
         &request.timeline_ranks},
        {"flows", "FILE", "Write each message's start and finish as CSV", &request.flows,
         Writes::kYes},
        {"links", "FILE", "Write the bytes and the utilisation of each link of the fabric as CSV",
         &request.links, Writes::kYes},
        {"record", "DIR", "Write the traces with the simulated times, as if they were recorded",
         &request.record, Writes::kYes},
        {"output", "FILE.csv",
         "Write each rank's times; or name a folder, to keep the one that ASTRA-sim runs",
         &request.output, Writes::kYes, 'o'}},
       options_of(request.timing),
       what_if_options(request.job),
       options_of(request.job)});
}

Result simulate(const SimulateRequest& request, const Context& context) {
  return Session::run(request, context, run_simulate);
}

}  // namespace etforge::api
