#pragma once

#include <memory>

#include "etforge/simulator_bridge/astra_config.h"
#include "etforge/simulator_bridge/engine/engine.h"

// The two sets of rules. Each needs a matching that was folded with its own options. All arguments
// must outlive the results.
namespace etforge {

// Real hardware. Compute nodes must have their durations.
FoldOptions builtin_folding(const TraceSet& set, const System& system, FoldOptions options);
std::unique_ptr<Rules> builtin_rules(const Matching& matching, const System& system);

// ASTRA-sim's congestion-unaware model, for a set that passes verify_for_astra(). The second adds a
// warning for what it only approximates.
FoldOptions astra_folding(const TraceSet& set, const AstraConfig& config, FoldOptions options);
std::unique_ptr<Rules> astra_rules(const Matching& matching, const AstraConfig& config,
                                   Diagnostics& findings);
// An error for each setting that those rules do not model.
Diagnostics check_astra_model(const AstraConfig& config);

}  // namespace etforge
