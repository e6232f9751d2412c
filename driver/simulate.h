#pragma once

#include <memory>
#include <optional>

#include "etforge/driver/output_folder.h"
#include "etforge/driver/what_if.h"
#include "etforge/simulator/simulation.h"
#include "etforge/simulator_bridge/runner/astra_runner.h"

namespace etforge {

enum class EngineKind : std::uint8_t { kBuiltin, kAstraModel, kAstraSim };
inline constexpr unsigned kEngineKinds = 3;
std::string_view name_of(EngineKind kind);

// How the engine astra-sim runs the real program.
struct AstraRun {
  AstraProgram program;
  Path folder;  // Where the folder is kept; a temporary one if empty.
  Origin origin;
  bool keeps_input = false;  // As Portion::keeps_input.
  Limits limits;
  Progress progress;
};

struct SimulationOptions {
  EngineKind engine = EngineKind::kBuiltin;
  bool is_congestion_aware = false;  // Which back end astra-model reproduces.
  // Whether to replace given durations by modelled ones, for transfers and for compute with work.
  bool recosts_transfers = false;
  bool recosts_compute = false;
  WhatIf what_if;  // It applies after that.
  // Whether the user expects the system to decide the time, so that durations which it cannot
  // change get a warning.
  bool expects_new_durations = false;
  // Whether the set was read from files that came with the platform's ASTRA-sim configuration. The
  // two ASTRA-sim engines then run it as it is, if they can.
  bool is_ready_for_astra = false;
  FoldOptions folding;
  AstraRun astra;
  // If set, it takes the findings that are known before the run, which may be long.
  std::function<void(Diagnostics)> report_early;

  bool recosts() const { return recosts_transfers || recosts_compute; }
};

// Whether this engine uses the durations of compute nodes. ASTRA-sim's roofline replaces them.
bool uses_compute_durations(EngineKind engine, const Platform& platform);

// Verifies the set, and runs it.
Simulation simulate(TraceSet set, const Platform& platform, const SimulationOptions& options);

struct PlacedJob {
  TraceSet set;
  Platform platform;  // As if it had a cluster of its own.
  SimulationOptions options;
  std::vector<Rank> npus;  // Of the cluster, by rank.
  Nanoseconds start = 0;
};
struct SharedRun {
  Simulation simulation;  // Its times count from the job's start.
  Nanoseconds time_alone = 0;
};
// Runs the jobs on the cluster's fabric with the builtin engine: each alone, and then all together.
// Nothing runs if the findings of any job have an error. Throws Error.
std::vector<SharedRun> simulate_together(std::vector<PlacedJob> jobs, const System& cluster);

// Runs a set that prepare() has lowered in astra-model, without verifying it again. The result has
// no `set`, and must not outlive `lowered`. Empty if that engine cannot model the configuration.
std::optional<Simulation> simulate_lowered(const TraceSet& lowered, const AstraConfig& config,
                                           const FoldOptions& folding);
// Returns the builtin engine's time for an edited copy of the set of a finished run. It is neither
// verified nor modelled again. Throws Error.
Nanoseconds time_of_rerun(const TraceSet& set, const System& system, const FoldOptions& folding);
// Runs the builtin engine without imperfections, which measured durations already include.
Simulation simulate_as_measured(TraceSet set, Platform platform, const FoldOptions& folding);

}  // namespace etforge
