#include "etforge/search/trial.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>

#include <fmt/format.h>

#include "etforge/analysis/breakdown.h"
#include "etforge/analysis/without_bound.h"
#include "etforge/base/suggest.h"

namespace etforge {
namespace {

Trial refused_for(const Diagnostic& fault) {
  if (fault.code == code::kForeignFile || fault.code == code::kUsage) throw Error(fault);
  const bool is_transient =
      std::ranges::count(std::array{code::kAstraFailed, code::kWriteFailed, code::kReadFailed,
                                    code::kNoSpace, code::kLimit},
                         fault.code) > 0;
  return {
      is_suggestion(fault.hint) ? fmt::format("{}; {}", fault.message, fault.hint) : fault.message,
      is_transient};
}

// Leaves out the warning about memory, which a trial reports in `reason`.
void keep_warnings(const Diagnostics& findings, Trial& trial) {
  for (const Diagnostic& each : findings) {
    if (each.code != code::kOutOfMemory &&
        std::ranges::count(trial.warnings, each.code, &Diagnostic::code) == 0)
      trial.warnings.push_back(as_warning({each.code, each.message, each.hint}));
  }
}

// Interns a code for the life of the process, since a Diagnostic does not own its code.
std::string_view lasting_code(const std::string& code) {
  static std::mutex mutex;
  static std::set<std::string> codes;
  const std::scoped_lock lock(mutex);
  return *codes.insert(code).first;
}

Diagnostics warnings_from_json(const Json& list) {
  Diagnostics warnings;
  for (const Json& each : list.items()) {
    warnings.push_back(as_warning(
        {lasting_code(each["code"].text()), each["message"].text(), each["hint"].text()}));
  }
  return warnings;
}

Json warnings_to_json(const Diagnostics& warnings) {
  Json list = Json::array();
  for (const Diagnostic& each : warnings) {
    Json entry = Json::object({{"code", each.code}, {"message", each.message}});
    if (!each.hint.empty()) entry.add("hint", each.hint);
    list.push(std::move(entry));
  }
  return list;
}

double mean_bus_bandwidth(const Breakdown& result) {
  double bytes = 0;
  double time = 0;
  for (const auto& [key, calls] : result.collectives) {
    const auto& [axis, kind, members] = key;
    const double bandwidth = bus_bandwidth(kind, members, calls);
    if (bandwidth == 0) continue;
    const auto sized_time = static_cast<double>(calls.time - calls.unknown_time);
    bytes += bandwidth * sized_time;
    time += sized_time;
  }
  return time == 0 ? 0 : std::round(bytes / time * kNanosecondsPerSecond);
}

}  // namespace

Trial Trial::run(const std::string& name, const InputOptions& options, SimulationOptions simulation,
                 bool times_misfits) {
  try {
    Input input = Input::load(name, options);
    const Platform platform = input.platform();
    const MemoryUse memory = memory_use(input.set, platform.system);
    const auto clamped = [](Total bytes) {
      return static_cast<std::uint64_t>(std::min<Total>(bytes, UINT64_MAX));
    };
    Trial trial{.num_npus = input.num_npus(),
                .peak_memory = clamped(memory.peak.total),
                .reserved_memory = clamped(memory.reserved),
                .stack = platform.system.stack.name,
                .system = platform.system.name};
    for (const Graph& graph : input.set.graphs) trial.work += kWorkOfGraph + graph.size() / 2;
    if (!memory.fits()) {
      trial.reason = fmt::format("it needs {}, but the device has {}",
                                 format_bytes(memory.reserved), format_bytes(memory.capacity));
      trial.is_too_large = true;
      if (!times_misfits) return trial;
    }
    input.complete(simulation, options);
    const Simulation run = simulate(std::move(input.set), platform, simulation);
    if (const Diagnostic* fault = first_error(run.findings)) return refused_for(*fault);
    keep_warnings(input.warnings, trial);
    keep_warnings(run.findings, trial);
    const Breakdown result = break_down(run, platform.system);
    for (ClassIndex i = 0; i < run.matching->classes(); ++i)
      trial.work += run.matching->graph(i).size() / 2;
    if (!input.is_workload() && simulation.engine == EngineKind::kBuiltin)
      trial.without_host = FinishedRun{run, result, platform.system, options.folding()}
                               .step_time_without_bounding_host();
    trial.steps = result.steps();
    trial.time = result.time;
    trial.compute = result.compute;
    trial.exposed = result.exposed;
    trial.tokens = result.model.tokens;
    trial.samples = result.model.samples;
    trial.flop_utilisation = result.flop_utilisation;
    trial.bus_bandwidth = mean_bus_bandwidth(result);
    return trial;
  } catch (const Error& error) {
    return refused_for(error.diagnostic());
  }
}

Trial Trial::from_json(const Json& json) {
  const auto number = [&](std::string_view key) { return json[key].as_unsigned().value_or(0); };
  const std::string& reason = json["reason"].text();
  const std::uint64_t time = number("step_time_ns");
  const std::uint64_t compute = number("compute_ns");
  const std::uint64_t exposed = number("exposed_comm_ns");
  if (time > INT64_MAX || Total{compute} + exposed > time ||
      (number("steps") == 0 && reason.empty()))
    throw Error(code::kBadSweep, "this is no result of a trial");
  // An invalid trial has no peak memory, so one with both a reason and a peak is too large.
  return {.reason = reason,
          .is_too_large = !reason.empty() && number("peak_memory_bytes") > 0,
          .num_npus = number("num_npus"),
          .steps = number("steps"),
          .time = static_cast<Nanoseconds>(time),
          .compute = static_cast<Nanoseconds>(compute),
          .exposed = static_cast<Nanoseconds>(exposed),
          .without_host = json["step_time_without_host_ns"].as_unsigned(),
          .peak_memory = number("peak_memory_bytes"),
          .reserved_memory = number("reserved_memory_bytes"),
          .stack = json["stack"].text(),
          .tokens = number("tokens_per_step"),
          .samples = number("samples_per_step"),
          .flop_utilisation = json["model_flop_utilisation"].as_double().value_or(0),
          .system = json["system"].text(),
          .bus_bandwidth = json["bus_bytes_per_second"].as_double().value_or(0),
          .work = number("work"),
          .warnings = warnings_from_json(json["warnings"])};
}

Json Trial::to_json(Json object) const {
  const auto add_if_known = [&](const char* key, auto figure) {
    if (figure > 0) object.add(key, figure);
  };
  if (is_timed()) object.add("step_time_ns", time);
  add_if_known("peak_memory_bytes", peak_memory);
  if (is_timed()) {
    object.add("fits", fits());
    object.add("num_npus", num_npus);
    object.add("steps", steps);
    object.add("compute_ns", compute);
    object.add("exposed_comm_ns", exposed);
    object.add("idle_ns", time - compute - exposed);
  }
  add_if_known("tokens_per_step", tokens);
  add_if_known("samples_per_step", samples);
  add_if_known("model_flop_utilisation", flop_utilisation);
  if (!reason.empty()) object.add("reason", reason);
  add_if_known("reserved_memory_bytes", reserved_memory);
  if (!stack.empty()) object.add("stack", stack);
  if (without_host) object.add("step_time_without_host_ns", *without_host);
  if (!system.empty()) object.add("system", system);
  add_if_known("bus_bytes_per_second", bus_bandwidth);
  if (!warnings.empty()) object.add("warnings", warnings_to_json(warnings));
  return object;
}

}  // namespace etforge
