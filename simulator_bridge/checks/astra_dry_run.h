#pragma once

#include "etforge/simulator_bridge/config/astra_config.h"
#include "etforge/verifier/dry_run.h"

namespace etforge {

// Rules for a play under ASTRA-sim's two slots. Its times only put events in a plausible order and
// are never shown. The engines' would not do: they need a finer folding, and that order decides the
// edges of lowered traces, which must not change whenever a model is refined.
//
// `matching` must be folded with the shape of `config`, and must outlive the result.
DryRunRules astra_dry_run_rules(const Matching& matching, const AstraConfig& config);

}  // namespace etforge
