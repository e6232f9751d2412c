// Loads and stores become a BROADCAST, which ASTRA-sim only waits for, since its own memory nodes
// end in an exception. With its roofline on, a node without work gets the work that takes its
// duration. On a network of one dimension a message takes at least a nanosecond, as the
// congestion-aware back end needs.
//
// A collective over whole dimensions goes by `involved_dim` instead of a group where that matters
// and is safe. It matters because ASTRA-sim gives a named sub-group a ring whatever is configured,
// and overlaps chunks only within one call. It is safe if the members have run equally many chunks
// before it.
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
