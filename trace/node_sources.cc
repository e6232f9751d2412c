#include "etforge/trace/node_sources.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace etforge {
namespace {

using SourceTable = std::map<Rank, std::map<NodeId, std::optional<NodeSource>>>;

// Asks once for each rank, however many findings name its nodes.
SourceTable look_up_sources(const TraceSet& set, const Diagnostics& findings) {
  SourceTable table;
  for (const Diagnostic& finding : findings) {
    for (std::size_t i = 0; i < finding.node_ranks.size() && !finding.location; ++i)
      table[finding.node_ranks[i]].try_emplace(finding.nodes[i]);
  }
  for (auto& [rank, sources] : table) {
    const Graph& graph = set.graph(rank);
    std::vector<NodeIndex> nodes;
    nodes.reserve(sources.size());
    for (const auto& entry : sources) nodes.push_back(graph.find(entry.first));
    FoundSources found = set.sources->find(rank, &graph, nodes);
    auto next = found.begin();
    for (auto& entry : sources) entry.second = std::move(*next++);
  }
  return table;
}

void add_sources(const SourceTable& table, Diagnostic& finding) {
  std::vector<NodeSource> shown;
  for (std::size_t i = 0; i < finding.node_ranks.size(); ++i) {
    const std::optional<NodeSource>& source = table.at(finding.node_ranks[i]).at(finding.nodes[i]);
    if (!source || std::ranges::count(shown, *source) > 0) continue;
    const TextLocation& at = shown.emplace_back(*source).location;
    if (i == 0) {
      finding.location = at;
      finding.notes.insert(finding.notes.begin(), source->calls.begin(), source->calls.end());
    } else {
      finding.notes.push_back(fmt::format(
          "rank {}, node {} is made at {}:{}:{}{}", finding.node_ranks[i], finding.nodes[i],
          at.file, at.line, at.column, source->calls.empty() ? "" : ", " + source->calls[0]));
    }
  }
}

}  // namespace

void point_at_sources(const TraceSet& set, Diagnostics& findings) {
  if (!set.sources) return;
  const SourceTable table = look_up_sources(set, findings);
  for (Diagnostic& finding : findings) {
    if (!finding.location) add_sources(table, finding);
  }
}

Diagnostic about_node(const TraceSet& set, Rank rank, NodeIndex node, Diagnostic finding) {
  finding.nodes = {set.graph(rank).nodes[node].id};
  finding.node_ranks = {rank};
  Diagnostics findings = {std::move(finding)};
  point_at_sources(set, findings);
  return std::move(findings[0]);
}

}  // namespace etforge
