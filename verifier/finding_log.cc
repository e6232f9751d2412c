#include "etforge/verifier/finding_log.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/units.h"

namespace etforge {

void FindingLog::add(std::string_view code, std::string_view variant, std::span<const Rank> ranks,
                     const std::function<Diagnostic()>& describe) {
  const auto [found, is_new] =
      index_.try_emplace(fmt::format("{}/{}", code, variant), entries_.size());
  if (is_new) {
    entries_.push_back({found->first, describe()});
    Diagnostic& first = entries_.back().diagnostic;
    first.code = code;
    if (first.node_ranks.empty() && !ranks.empty())
      first.node_ranks.assign(first.nodes.size(), ranks[0]);
  }
  Entry& entry = entries_[found->second];
  entry.cases += ranks.size();
  if (ranks.size() > 1 && entry.latest.data() == ranks.data()) return;
  entry.latest = ranks;
  std::vector<Rank>& all = entry.diagnostic.ranks;
  if (ranks.size() == 1 && !all.empty() && all.back() == ranks[0]) return;
  all.insert(all.end(), ranks.begin(), ranks.end());
}

void FindingLog::merge(FindingLog later) {
  for (Entry& added : later.entries_) {
    const auto [found, is_new] = index_.try_emplace(added.key, entries_.size());
    if (is_new) {
      entries_.push_back(std::move(added));
      continue;
    }
    Entry& entry = entries_[found->second];
    entry.cases += added.cases;
    const std::vector<Rank>& ranks = added.diagnostic.ranks;
    entry.diagnostic.ranks.insert(entry.diagnostic.ranks.end(), ranks.begin(), ranks.end());
  }
}

Diagnostics FindingLog::finish() && {
  Diagnostics findings;
  for (Entry& entry : entries_) {
    std::vector<Rank>& ranks = entry.diagnostic.ranks;
    std::ranges::sort(ranks);
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    if (entry.cases > 1) {
      const std::string times =
          entry.cases > ranks.size() ? count_of(entry.cases, "time") + " " : "";
      entry.diagnostic.notes.push_back(fmt::format(
          "seen {}on rank{} {}", times, ranks.size() > 1 ? "s" : "", format_ranks(ranks)));
    }
    findings.push_back(std::move(entry.diagnostic));
  }
  return findings;
}

}  // namespace etforge
