#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "etforge/trace/axis.h"

namespace etforge {

// Ranks as users list them: "0,8-11".
struct RankSet {
  static std::optional<RankSet> parse(std::string_view text);

  // `ranks` must be in ascending order.
  static RankSet of(const std::vector<Rank>& ranks);

  bool contains(Rank rank) const;
  Rank highest() const;

  std::string text;
  std::vector<std::pair<Rank, Rank>> ranges;  // First and last, in the order given.
};

}  // namespace etforge
