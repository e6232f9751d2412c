#include "etforge/analysis/sweep/trial.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/analysis/breakdown.h"

namespace etforge {
namespace {

Trial refused_for(const Diagnostic& fault) {
  if (fault.code == code::kInterrupted) throw Error(fault);
  const bool is_passing =
      std::ranges::count(std::array{code::kAstraFailed, code::kWriteFailed, code::kReadFailed,
                                    code::kNoSpace, code::kLimit},
                         fault.code) > 0;
  const bool has_suggestion = fault.hint.starts_with("did you mean");
  return {has_suggestion ? fmt::format("{}; {}", fault.message, fault.hint) : fault.message,
          is_passing};
}

}  // namespace

Trial Trial::run(const std::string& name, const InputOptions& options, SimulationOptions simulation,
                 bool times_misfits) {
  try {
    Input input = Input::load(name, options);
    const Platform platform = input.platform();
    const Total memory = etforge::peak_memory(input.set).total;
    Trial trial{.num_npus = input.num_npus(), .peak_memory = static_cast<std::uint64_t>(memory)};
    if (static_cast<double>(memory) > platform.system.device.memory) {
      trial.reason = fmt::format("it needs {}, but the device has {}", format_bytes(memory),
                                 format_bytes(static_cast<Total>(platform.system.device.memory)));
      if (!times_misfits) return trial;
    }
    simulation.is_ready_for_astra = input.has_stored_astra_config();
    simulation.folding = options.folding();
    simulation.astra.origin = input.origin;
    simulation.astra.limits = options.limits;
    const Simulation run = simulate(std::move(input.set), platform, simulation);
    if (const Diagnostic* fault = first_error(run.findings)) return refused_for(*fault);
    const Breakdown result = break_down(run, platform.system.device);
    trial.steps = result.steps();
    trial.time = result.time;
    trial.compute = result.compute;
    trial.exposed = result.exposed;
    trial.tokens = result.model.tokens;
    trial.samples = result.model.samples;
    trial.flop_utilisation = result.flop_utilisation;
    return trial;
  } catch (const Error& error) {
    return refused_for(error.diagnostic());
  }
}

Trial Trial::from_json(const Json& json) {
  const auto number = [&](std::string_view key) { return json[key].as_unsigned().value_or(0); };
  const auto duration = [&](std::string_view key) { return static_cast<Nanoseconds>(number(key)); };
  return {json["reason"].text(),
          false,
          number("num_npus"),
          number("steps"),
          duration("step_time_ns"),
          duration("compute_ns"),
          duration("exposed_comm_ns"),
          number("peak_memory_bytes"),
          number("tokens_per_step"),
          number("samples_per_step"),
          json["model_flop_utilisation"].as_double().value_or(0)};
}

Json Trial::to_json(Json object) const {
  if (is_timed()) {
    for (const auto& [key, value] : std::initializer_list<std::pair<const char*, Json>>{
             {"step_time_ns", time},
             {"peak_memory_bytes", peak_memory},
             {"fits", fits()},
             {"num_npus", num_npus},
             {"steps", steps},
             {"compute_ns", compute},
             {"exposed_comm_ns", exposed},
             {"idle_ns", time - compute - exposed},
             {"tokens_per_step", tokens},
             {"samples_per_step", samples},
             {"model_flop_utilisation", flop_utilisation}})
      object.add(key, value);
  } else if (peak_memory > 0) {
    object.add("peak_memory_bytes", peak_memory);
  }
  if (!reason.empty()) object.add("reason", reason);
  return object;
}

}  // namespace etforge
