// Turns collectives into sends, receives and reductions. docs/algorithms.md has the rules.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "etforge/input/algorithms/library.h"
#include "etforge/trace/folding.h"

namespace etforge {

// For the collectives that name no algorithm of their own.
struct ExpansionRules {
  // Each text is "ALGORITHM" or "KIND=ALGORITHM". Throws Error.
  static ExpansionRules parse(const std::vector<std::string>& texts, AlgorithmLibrary& library);

  std::optional<AlgorithmChoice> for_all;
  std::map<CollectiveKind, std::optional<AlgorithmChoice>> by_kind;  // Empty for one that stays.
};

// Of the set before any lowering. Throws Error, also if its ranks do not fit together.
TraceSet expand_collectives(TraceSet set, const ExpansionRules& rules, AlgorithmLibrary& library,
                            const std::function<Shape()>& shape, const FoldOptions& folding);

}  // namespace etforge
