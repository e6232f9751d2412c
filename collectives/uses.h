// Which algorithm each collective takes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "etforge/collectives/library.h"
#include "etforge/verifier/matching.h"

namespace etforge {

// Chooses algorithms for the collectives that do not name one.
struct ExpansionRules {
  // Each text is "ALGORITHM" or "KIND=ALGORITHM". Throws Error.
  static ExpansionRules parse(const std::vector<std::string>& texts, AlgorithmLibrary& library);

  std::optional<AlgorithmChoice> for_all;
  std::map<CollectiveKind, std::optional<AlgorithmChoice>> by_kind;  // Empty: do not expand.
};

// What the calls of one graph have in common if they expand alike.
struct AlgorithmUse {
  std::uint32_t link = 0;
  CollectiveKind kind = CollectiveKind::kAllReduce;
  Rank root = 0;
  AlgorithmChoice choice;

  auto operator<=>(const AlgorithmUse&) const = default;
};

struct GraphUses {
  static constexpr std::uint32_t kStays = ~std::uint32_t{0};

  std::vector<AlgorithmUse> uses;
  std::vector<std::uint32_t> of_node;  // Or kStays.

  const AlgorithmUse* of(NodeIndex node) const {
    return of_node[node] == kStays ? nullptr : &uses[of_node[node]];
  }
};

// A collective's own algorithm overrides the rules. Throws Error.
GraphUses find_uses(const TraceSet& set, Rank rank, const ExpansionRules& rules);

// Throws Error if the members of a call choose differently. `uses` is indexed by graph.
void check_agreement(const Matching& matching, const std::vector<GraphUses>& uses);

}  // namespace etforge
