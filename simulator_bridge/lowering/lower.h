#pragma once

#include "etforge/simulator_bridge/config/astra_config.h"
#include "etforge/trace/folding.h"

namespace etforge {

struct Lowered {
  TraceSet set;
  // For an outline, by graph and node: the index of the original, or kNoNode for a node that was
  // added.
  std::vector<std::vector<NodeIndex>> originals;
  // Warnings of what the lowering lost, and the findings of verify_for_astra() on the result.
  Diagnostics findings;
};

// Whether the lowering leaves the work of every compute node as it is, whatever that work.
bool lowering_keeps_work(const TraceSet& set, const AstraConfig& config);

// Rewrites a set into the dialect that ASTRA-sim runs correctly with `config`; docs/astra-sim.md
// lists the rules. `source` must have passed verify(), have its durations, and not be lowered.
// The system's remote memory gives the times of loads and stores.
Lowered lower(TraceSet source, const AstraConfig& config, const System& system,
              const FoldOptions& options);

}  // namespace etforge
