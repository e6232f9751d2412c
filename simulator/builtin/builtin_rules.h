// Transfers share links max-min fairly: the link with the smallest fair share sets the pace of its
// transfers, and what those cannot use of their other links goes to others. So does what a transfer
// leaves while it gets up to speed. Each direction of a link counts apart, and a message loads each
// link that it passes on a ring. Loads are integers, so no time depends on how the rank classes are
// numbered.
//
// A kernel that a workload gives a time, work and a kind slows a collective beside it, but keeps
// its own time. A collective with given or recorded durations takes the shortest among its members.
#pragma once

#include "etforge/simulator/simulation.h"
#include "etforge/system/system.h"

// etforge's own engine, which predicts real hardware. docs/simulation.md has its rules.
namespace etforge {

// Adds to `options` the differences between ranks that this engine can see, apart from a fabric's.
FoldOptions builtin_folding(const TraceSet& set, const System& system, FoldOptions options);

struct BuiltinJob {
  const System& system;
  FoldOptions folding;  // From builtin_folding(). `result.matching` was folded with it.
  Simulation& result;
  Nanoseconds start = 0;
};

// Runs each job's matching, which shared links may replace by a finer one, and fills in its times
// from its own start. Several jobs must have the same network and fabric, and placements that do
// not overlap. Throws Error.
void run_builtin(std::span<const BuiltinJob> jobs);

}  // namespace etforge
