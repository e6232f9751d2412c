#pragma once

#include "etforge/simulator_bridge/config/astra_config.h"
#include "etforge/verifier/dry_run.h"

namespace etforge {

// Rules for a dry run with ASTRA-sim's two execution resources. Its rough times only order events,
// and are never shown. It does not use an engine's times: those need a finer folding, and this
// order decides the edges of lowered traces, which must not change when a cost model is refined.
//
// `matching` must be folded with the shape of `config`, and must outlive the result.
DryRunRules astra_dry_run_rules(const Matching& matching, const AstraConfig& config);

}  // namespace etforge
