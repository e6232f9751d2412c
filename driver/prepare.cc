#include "etforge/driver/prepare.h"

#include <algorithm>

#include "etforge/cost/memory_use.h"
#include "etforge/driver/outline.h"
#include "etforge/driver/platform_checks.h"
#include "etforge/simulator_bridge/checks/astra_checks.h"
#include "etforge/simulator_bridge/lowering/lower.h"
#include "etforge/simulator_bridge/lowering/lowering_marks.h"
#include "etforge/system/recorded_device.h"
#include "etforge/verifier/control_repair.h"
#include "etforge/verifier/verify.h"

namespace etforge {
namespace {

// Without modelled durations, Chakra traces do not depend on the device.
bool has_modelled_durations(const TraceSet& set) {
  return std::ranges::any_of(set.graphs, [](const Graph& graph) {
    return std::ranges::count(graph.nodes, DurationOrigin::kModelled, &Node::origin) > 0;
  });
}

}  // namespace

std::string_view name_of(Target target) {
  return target == Target::kAstraSim ? "astra-sim" : "chakra";
}

Diagnostics restore_source(TraceSet& set, const FoldOptions& options) {
  Diagnostics findings = repair_control_dependencies(set);
  if (set.lowered_from == 0) return findings;
  // Verify first, since undoing the lowering would hide damage to the files.
  Diagnostics stored = verify(set, options);
  require_all_ranks(stored);
  if (has_errors(stored)) return stored;
  set = undo_lowering(std::move(set));
  return findings;
}

Diagnostic even_links_finding() {
  return {code::kEvenLinks,
          "ASTRA-sim's files give all links of a dimension one bandwidth, so they cannot hold "
          "`slow_links`",
          "only --engine builtin models them"};
}

Prepared prepare(TraceSet set, const Platform& platform, Target target, const FoldOptions& options,
                 bool allows_outline) {
  Diagnostics findings = restore_source(set, options);
  if (has_errors(findings)) return {std::move(set), std::move(findings)};
  if (target == Target::kAstraSim) {
    append(findings, check_use_of_platform(set, platform, TimedBy::kAstraSim));
  } else if (!platform.system.device.stands_in_for.empty() && has_modelled_durations(set)) {
    append(findings, check_stand_in_device(platform.system));
  }
  append(findings, verify(set, options));
  require_all_ranks(findings);
  if (target == Target::kAstraSim) {
    // The lowering repairs these.
    std::erase_if(findings,
                  [](const Diagnostic& finding) { return finding.code == code::kInvalidNode; });
    for (Diagnostic& finding : findings) {
      if (finding.code == code::kUnorderedCollectives)
        finding.hint = "the traces for ASTRA-sim put them in one order";
    }
    if (platform.system.imperfections.slows_compute() && platform.astra.is_on("roofline-enabled")) {
      findings.push_back(
          {code::kBadSetting,
           "ASTRA-sim's roofline ignores durations, so it would lose slow ranks and jitter",
           "turn it off with --set astra.roofline-enabled=0"});
    }
    if (Diagnostics faults = check_astra_config(platform.astra); has_errors(faults))
      append(findings, std::move(faults));
  }
  if (has_errors(findings)) return {std::move(set), std::move(findings)};

  append(findings, check_memory(set, platform.system));
  give_durations(set, platform, target, options.limits, allows_outline);
  if (!platform.system.imperfections.slow_links.empty())
    findings.push_back(as_warning(even_links_finding()));
  if (target == Target::kChakra) return {std::move(set), std::move(findings)};
  std::optional<TraceSet> outlined = set.outline ? std::optional(set) : std::nullopt;
  Lowered lowered = lower(std::move(set), platform.astra, platform.system, options);
  if (outlined)
    lowered.set.outline =
        lowered_outline(std::move(*outlined), lowered.set, std::move(lowered.originals));
  append(findings, std::move(lowered.findings));
  return {std::move(lowered.set), std::move(findings)};
}

}  // namespace etforge
