#include "etforge/analysis/lift/repeats.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "etforge/base/hash.h"

namespace etforge::lift {
namespace {

using Sequence = std::span<const std::uint32_t>;

// A loop takes two lines of its own.
constexpr std::size_t kLeastSaving = 4;
// These two keep the work in proportion to the sequence's length.
constexpr std::size_t kMostPeriods = 24;
constexpr int kMostSplits = 40;

// A window that occurs once in each round recurs at the loop's period.
std::vector<std::size_t> likely_periods(Sequence items) {
  std::map<std::size_t, std::size_t> votes;
  for (const std::size_t width : {1, 4, 32}) {
    std::unordered_map<std::uint64_t, std::size_t> last_seen;
    for (std::size_t i = 0; i + width <= items.size(); ++i) {
      std::uint64_t window = 0;
      for (const std::uint32_t item : items.subspan(i, width)) window = mix(window, item);
      const auto [entry, is_new] = last_seen.try_emplace(window, i);
      if (!is_new) ++votes[i - std::exchange(entry->second, i)];
    }
  }
  std::vector<std::size_t> periods;
  periods.reserve(votes.size());
  for (const auto& [period, count] : votes) periods.push_back(period);
  // A long period has few votes, though it covers much.
  std::ranges::stable_sort(periods, std::greater(),
                           [&](std::size_t period) { return votes[period] * period; });
  std::vector<std::size_t> by_votes = periods;
  std::ranges::stable_sort(by_votes, std::greater(),
                           [&](std::size_t period) { return votes[period]; });
  periods.resize(std::min(periods.size(), kMostPeriods));
  periods.insert(periods.end(), by_votes.begin(), by_votes.begin() + std::ssize(periods));
  std::ranges::sort(periods);
  return periods;
}

std::size_t saving_of(const Repeat& loop) { return loop.length * (loop.count - 1); }

std::vector<Repeat> loops_of_period(Sequence items, std::size_t period) {
  std::vector<Repeat> loops;
  for (std::size_t start = 0; start + 2 * period <= items.size();) {
    std::size_t end = start + period;
    while (end < items.size() && items[end] == items[end - period]) ++end;
    const Repeat loop{start, period, (end - start) / period};
    if (saving_of(loop) >= kLeastSaving) {
      loops.push_back(loop);
      start += loop.count * period;
    } else {
      start = end - period + 1;
    }
  }
  return loops;
}

// Returns the loops of the period that has the best one, so that an outer loop comes before those
// inside it.
std::vector<Repeat> best_loops(Sequence items) {
  std::vector<Repeat> best;
  std::size_t best_saving = 0;
  for (const std::size_t period : likely_periods(items)) {
    std::vector<Repeat> loops = loops_of_period(items, period);
    const std::size_t saving =
        loops.empty() ? 0 : saving_of(std::ranges::max(loops, {}, saving_of));
    if (saving <= best_saving) continue;
    best_saving = saving;
    best = std::move(loops);
  }
  return best;
}

void cover(Sequence items, std::size_t offset, int splits, std::vector<Repeat>& parts) {
  std::vector<Repeat> loops;
  if (splits < kMostSplits && items.size() > kLeastSaving) loops = best_loops(items);
  if (loops.empty()) {
    for (std::size_t i = 0; i < items.size(); ++i) parts.push_back({offset + i});
    return;
  }
  std::size_t done = 0;
  for (Repeat& loop : loops) {
    cover(items.subspan(done, loop.offset - done), offset + done, splits + 1, parts);
    cover(items.subspan(loop.offset, loop.length), 0, 0, loop.body);
    done = loop.offset + loop.count * loop.length;
    loop.offset += offset;
    parts.push_back(std::move(loop));
  }
  cover(items.subspan(done), offset + done, splits + 1, parts);
}

}  // namespace

std::vector<Repeat> find_repeats(Sequence items) {
  std::vector<Repeat> parts;
  cover(items, 0, 0, parts);
  return parts;
}

}  // namespace etforge::lift
