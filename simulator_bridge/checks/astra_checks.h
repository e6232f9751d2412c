#pragma once

#include "etforge/simulator_bridge/config/astra_config.h"
#include "etforge/trace/folding.h"
#include "etforge/verifier/graph_checks.h"
#include "etforge/verifier/matching.h"

namespace etforge {

// ASTRA-sim compares tags modulo this.
inline constexpr std::int64_t kAstraTags = 500'000'000;

// For findings that the lowering repairs.
inline constexpr std::string_view kRewriteHint =
    "`etforge generate` rewrites the set so that ASTRA-sim runs it";

// Runs verify(), and reports what ASTRA-sim would stall on, abort on or time wrongly with `config`.
Diagnostics verify_for_astra(const TraceSet& set, const AstraConfig& config, FoldOptions options);

// The checks of verify_for_astra() that need no graph.
Diagnostics check_astra_config(const AstraConfig& config);
Diagnostics check_astra_files(const TraceSet& set, const AstraConfig& config);
// The checks on one graph.
void check_astra_nodes(const GraphUnderCheck& subject, const AstraConfig& config);
// The checks that warn of wrong times. The set must have as many ranks as the network.
void check_astra_timing(const Matching& matching, const AstraConfig& config, FindingLog& log);

}  // namespace etforge
