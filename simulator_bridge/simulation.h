#pragma once

#include <memory>
#include <optional>

#include "etforge/simulator_bridge/astra_runner.h"

namespace etforge {

enum class EngineKind : std::uint8_t { kBuiltin, kAstraModel, kAstraSim };
inline constexpr unsigned kEngineKinds = 3;
std::string_view name_of(EngineKind kind);

struct SimulationOptions {
  EngineKind engine = EngineKind::kBuiltin;
  // Model the durations of transfers, and of compute nodes with work, even where they have their
  // own.
  bool recosts_transfers = false;
  bool recosts_compute = false;
  // Whether the user expects the system to decide the time, so that durations which it cannot
  // change get a warning.
  bool expects_new_durations = false;
  // Whether the set was read from files that came with the platform's ASTRA-sim configuration. The
  // two ASTRA-sim engines then run it as it is, if they can.
  bool is_ready_for_astra = false;
  FoldOptions folding;
  AstraRun astra;

  bool recosts() const { return recosts_transfers || recosts_compute; }
};

// When each node of a set ran.
struct Simulation {
  Diagnostics findings;
  // The rest is there only if the findings have no error.
  std::unique_ptr<const TraceSet> set;  // As it ran, so for ASTRA-sim perhaps lowered.
  std::unique_ptr<const Matching> matching;
  Timetable times;
  // If every rank ran by itself: one of each class that it could have been in.
  std::vector<Rank> sample;

  Nanoseconds end_of(ClassIndex owner) const;
  // When a communication node's data began to move, for it: no earlier than its own start.
  Nanoseconds transfer_start(Matching::Endpoint node) const;
  // The member of its call or the end of its message that came last.
  Matching::Endpoint last_to_come(Matching::Endpoint node) const;
};

// Verifies the set, and runs it.
Simulation simulate(TraceSet set, const Platform& platform, const SimulationOptions& options);
// Runs a set that prepare() has lowered in astra-model, without verifying it again. The result has
// no `set`, and must not outlive `lowered`. Empty if that engine cannot model the configuration.
std::optional<Simulation> simulate_lowered(const TraceSet& lowered, const AstraConfig& config,
                                           const FoldOptions& folding);
// For measured durations, which already hold whatever slowed the run: the builtin engine, without
// the system's imperfections.
Simulation simulate_as_measured(TraceSet set, Platform platform, const FoldOptions& folding);

}  // namespace etforge
