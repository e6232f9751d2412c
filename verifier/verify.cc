#include "etforge/verifier/verify.h"

#include <algorithm>

#include "etforge/trace/node_sources.h"
#include "etforge/verifier/dry_run.h"

namespace etforge {
namespace {

bool prevents_matching(const Diagnostic& finding) {
  for (const std::string_view fatal :
       {code::kMissingRank, code::kDuplicateId, code::kCycle, code::kMissingAttribute,
        code::kBadAttribute, code::kBadPeer, code::kBadGroup, code::kNotAMember}) {
    if (finding.code == fatal) return true;
  }
  return false;
}

std::optional<Diagnostic> dry_run_all(const Matching& matching) {
  // A set that finishes without send buffers also finishes with them, so one dry run usually
  // suffices. A lowered set is made for ASTRA-sim, which buffers, so it skips the unbuffered run.
  std::optional<Diagnostic> finding;
  if (matching.set().lowered_from == 0) {
    const DryRun unbuffered(matching, {.buffered_sends = false});
    if (unbuffered.is_done()) return std::nullopt;
    finding = as_warning(explain_stall(
        unbuffered, code::kNeedsBuffering,
        "this only runs if sends are buffered; a send that waited for its receive would deadlock"));
    finding->hint = "put the send in an async block, or post the receive first";
  }
  const DryRun buffered(matching, {});
  if (buffered.is_done()) return finding;
  return explain_stall(buffered, code::kDeadlock, "ranks wait for each other in a circle");
}

Diagnostics check_files_and_graphs(const TraceSet& set, const IssueOrders& issue_orders) {
  Diagnostics findings = check_files_and_groups(set);
  append(findings, check_each_graph(set, issue_orders, [&](const GraphUnderCheck& subject) {
           check_graph(subject, set.num_npus());
         }));
  return findings;
}

Diagnostics check_in_stages(const TraceSet& set, const FoldOptions& options,
                            const ExtraChecks& extra) {
  const IssueOrders issue_orders(set);
  Diagnostics findings = check_files_and_graphs(set, issue_orders);
  if (extra.on_graph) append(findings, check_each_graph(set, issue_orders, extra.on_graph));
  if (std::ranges::any_of(findings, prevents_matching)) return findings;

  // The dependency structure decides whether a set finishes. Only a finding needs the exact graphs.
  if (issue_orders.are_shared() && options.fold && !extra.keep_matching) {
    FoldOptions by_structure = options;
    by_structure.alike = &issue_orders.structures();
    const Matching coarse(set, issue_orders, by_structure);
    if (coarse.findings().empty() && !dry_run_all(coarse)) {
      if (extra.on_matched) append(findings, extra.on_matched(coarse));
      return findings;
    }
  }

  auto exact = std::make_unique<const Matching>(set, issue_orders, options);
  const Matching& matching = *exact;
  append(findings, matching.findings());
  if (!matching.findings().empty()) return findings;

  if (std::optional<Diagnostic> stall = dry_run_all(matching)) {
    findings.push_back(std::move(*stall));
    if (findings.back().severity == Severity::kError) return findings;
  }
  if (extra.on_matched) append(findings, extra.on_matched(matching));
  if (extra.keep_matching) *extra.keep_matching = std::move(exact);
  return findings;
}

}  // namespace

Diagnostics check_ranks_alone(const TraceSet& set, const IssueOrders& issue_orders) {
  Diagnostics findings = check_files_and_graphs(set, issue_orders);
  std::erase_if(findings, [](const Diagnostic& finding) {
    return finding.severity != Severity::kError || !prevents_matching(finding);
  });
  point_at_sources(set, findings);
  return findings;
}

Diagnostics verify(const TraceSet& set, const FoldOptions& options, const ExtraChecks& extra) {
  Diagnostics findings = check_in_stages(set, options, extra);
  point_at_sources(set, findings);
  return findings;
}

void require_all_ranks(Diagnostics& findings) {
  for (Diagnostic& finding : findings) {
    if (finding.code == code::kMissingRank) finding.severity = Severity::kError;
  }
}

}  // namespace etforge
