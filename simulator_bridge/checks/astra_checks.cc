// Runs all ASTRA-sim checks. This file also has those for stalls that involve several ranks.
#include "etforge/simulator_bridge/checks/astra_checks.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/simulator_bridge/checks/astra_dry_run.h"
#include "etforge/simulator_bridge/config/astra_algorithms.h"
#include "etforge/verifier/verify.h"

namespace etforge {
namespace {

// ASTRA-sim numbers the chunks of a collective without pg_name from a counter that all of a rank's
// collectives advance, and members find each other by those numbers.
void check_chunk_counters(const Matching& matching, const AstraConfig& config, FindingLog& log) {
  const std::uint64_t splits = config.splits();
  const auto counters_at = [&](const Matching::GroupClass::Member& member) {
    const Graph& graph = matching.graph(member.rank_class);
    std::vector<std::uint64_t> counters;
    std::uint64_t chunks = 0;
    for (const NodeIndex index : matching.issue_order(member.rank_class).order) {
      const Node& node = graph.nodes[index];
      if (counters.size() < member.calls.size() && index == member.calls[counters.size()]) {
        counters.push_back(runs_in_astra(node.kind) ? chunks : 0);
      }
      if (!node.is_collective() || !runs_in_astra(node.kind)) continue;
      chunks += AstraChunks::of(node.kind, astra_comm_size(graph, node), splits,
                                matching.set().num_npus())
                    .count;
    }
    return counters;
  };
  for (const Matching::GroupClass& group_class : matching.group_classes()) {
    if (matching.catalogue()[group_class.ordinal].communicator() != Group::kUnnamed ||
        group_class.members[0].calls.empty())
      continue;
    const auto& first = group_class.members[0];
    const std::vector<std::uint64_t> expected = counters_at(first);
    for (const auto& other : std::span(group_class.members).subspan(1)) {
      const auto k = static_cast<std::size_t>(
          std::ranges::mismatch(expected, counters_at(other)).in1 - expected.begin());
      if (k == expected.size()) continue;
      const Graph& graph = matching.set().graph(first.rank);
      for (const auto& member : group_class.members) {
        log.add(code::kAstraUnnamedGroup, "", matching.ranks(member.rank_class), [&] {
          return Diagnostic{
              .message = fmt::format("rank {}, {} has no pg_name, and ranks {} and {} have run "
                                     "unequal numbers of sub-group "
                                     "collectives before it; that shifts ASTRA-sim's sequence "
                                     "counter for the default group, and it stalls",
                                     first.rank, describe_node(graph, first.calls[k]), first.rank,
                                     other.rank),
              .hint = "name a group of all ranks instead, as `etforge generate` does",
              .nodes = {graph.nodes[first.calls[k]].id},
              .node_ranks = {first.rank}};
        });
      }
      break;
    }
  }
}

// Whether ranks contend for the communication resource. False if collectives on one group race,
// since it is then unknown which of them match, and verify() has already warned.
bool needs_dry_run_with_resources(const Matching& matching) {
  bool is_contended = false;
  for (ClassIndex rank_class = 0; rank_class < matching.classes(); ++rank_class) {
    const IssueOrder& issue_order = matching.issue_order(rank_class);
    if (issue_order.is_serial(ResourceKind::kCommunication)) continue;
    is_contended = true;
    Precedence precedence(issue_order);
    for (const std::vector<NodeIndex>& calls : issue_order.collectives) {
      if (precedence.first_gap(calls)) return false;
    }
  }
  return is_contended;
}

Diagnostics check_matched(const Matching& matching, const AstraConfig& config,
                          const FoldOptions& options) {
  FindingLog log;
  check_chunk_counters(matching, config, log);
  check_astra_timing(matching, config, log);
  Diagnostics findings = std::move(log).finish();
  if (!needs_dry_run_with_resources(matching)) return findings;
  // Match again without merging graphs that differ in durations, since this dry run uses them.
  const Matching exact(matching.set(), matching.issue_orders(), options);
  const DryRun dry_run(exact, astra_dry_run_rules(exact, config));
  if (!dry_run.is_done()) {
    findings.push_back(explain_stall(dry_run, code::kAstraSlotDeadlock,
                                     "ASTRA-sim runs a rank's collectives and sends one at a time, "
                                     "and so these ranks deadlock"));
    findings.back().hint = kRewriteHint;
  }
  return findings;
}

}  // namespace

Diagnostics verify_for_astra(const TraceSet& set, const AstraConfig& config, FoldOptions options) {
  const Shape shape = config.shape();
  ExtraChecks extra{.on_graph = [&](const GraphUnderCheck& subject) {
    const bool has_file = !set.provenance || !set.provenance->files[subject.ranks[0]].path.empty();
    if (has_file) check_astra_nodes(subject, config);
  }};
  if (shape.num_npus() == set.num_npus()) {
    options.shape = &shape;
    extra.on_matched = [&](const Matching& matching) {
      return check_matched(matching, config, options);
    };
  }
  Diagnostics findings = verify(set, options, extra);
  append(findings, check_astra_files(set, config));
  append(findings, check_astra_config(config));
  return findings;
}

}  // namespace etforge
