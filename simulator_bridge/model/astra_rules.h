// The rules of ASTRA-sim's congestion-unaware model.
#pragma once

#include <memory>

#include "etforge/simulator/engine.h"
#include "etforge/simulator_bridge/config/astra_config.h"

namespace etforge {

// Returns the fold options that the matching for astra_rules() must use.
FoldOptions astra_folding(const TraceSet& set, const AstraConfig& config, FoldOptions options);

// The set must pass verify_for_astra(), and the arguments must outlive the result. Adds a warning
// to `findings` for what the rules only approximate.
std::unique_ptr<Rules> astra_rules(const Matching& matching, const AstraConfig& config,
                                   Diagnostics& findings);

// An error for each setting that the rules do not model.
Diagnostics check_astra_model(const AstraConfig& config);

}  // namespace etforge
