// One configuration of a sweep, and what came of it.
#pragma once

#include <optional>
#include <string>

#include "etforge/driver/simulate.h"
#include "etforge/input/input.h"

namespace etforge {

struct Trial {
  // Evaluating a class of ranks costs about as much as so many nodes.
  static constexpr std::uint64_t kWorkOfGraph = 4000;

  // Loads and simulates the input. If it exceeds the memory, it is simulated only with
  // `times_misfits`. Throws Error only for what must stop the whole sweep, such as an interrupt.
  static Trial run(const std::string& name, const InputOptions& options,
                   SimulationOptions simulation, bool times_misfits);
  // Throws Error on what to_json() cannot have written.
  static Trial from_json(const Json& json);
  // Adds its keys to `object`.
  Json to_json(Json object) const;

  bool is_timed() const { return steps > 0; }
  bool fits() const { return is_timed() && reason.empty(); }
  Nanoseconds step_time() const {
    return static_cast<Nanoseconds>(static_cast<std::uint64_t>(time) / steps);
  }

  std::string reason;         // Why it is invalid, or does not fit.
  bool is_transient = false;  // That reason may be gone next time.
  bool is_too_large = false;  // That reason is the device's memory.
  std::uint64_t num_npus = 0;
  std::uint64_t steps = 0;
  // Of the whole trace.
  Nanoseconds time = 0;
  Nanoseconds compute = 0;
  Nanoseconds exposed = 0;
  std::optional<Nanoseconds> without_host;  // Of one step, if the host bounds a recorded run.
  std::uint64_t peak_memory = 0;
  std::uint64_t reserved_memory = 0;
  std::string stack;
  std::uint64_t tokens = 0;  // These two are of one step.
  std::uint64_t samples = 0;
  double flop_utilisation = 0;
  std::string system;
  // In bytes a second, as the mean over the time of all collectives that move data. 0 without any.
  double bus_bandwidth = 0;
  std::uint64_t work = 0;  // What it cost, in nodes. Only a journal stores it.
  Diagnostics warnings;    // The first of each code, without its location.
};

}  // namespace etforge
