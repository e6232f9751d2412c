#include "etforge/trace/rank_set.h"

#include <algorithm>

#include "etforge/base/units.h"

namespace etforge {

std::optional<RankSet> RankSet::parse(std::string_view text) {
  RankSet set{std::string(text)};
  std::erase(set.text, ' ');
  for (std::string_view rest = set.text; set.ranges.empty() || !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    const std::optional<std::uint64_t> first = parse_unsigned(item.substr(0, item.find('-')));
    const std::optional<std::uint64_t> last = parse_unsigned(item.substr(item.find('-') + 1));
    if (!first || !last || *first > *last || *last > INT32_MAX) return std::nullopt;
    set.ranges.emplace_back(*first, *last);
  }
  return set;
}

RankSet RankSet::of(const std::vector<Rank>& ranks) {
  RankSet set;
  for (const Rank rank : ranks) {
    if (set.ranges.empty() || set.ranges.back().second + 1 != rank)
      set.ranges.emplace_back(rank, rank);
    set.ranges.back().second = rank;
  }
  for (const auto& [first, last] : set.ranges) {
    set.text += (set.text.empty() ? "" : ",") + std::to_string(first);
    if (last > first) set.text += "-" + std::to_string(last);
  }
  return set;
}

bool RankSet::contains(Rank rank) const {
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return range.first <= rank && rank <= range.second; });
}

Rank RankSet::highest() const {
  return std::ranges::max(ranges, {}, &std::pair<Rank, Rank>::second).second;
}

}  // namespace etforge
