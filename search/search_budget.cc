#include "etforge/search/search_budget.h"

#include <algorithm>

namespace etforge {

void SearchBudget::note(const Trial& trial) {
  ++trials_;
  fitting_ += trial.fits() ? 1 : 0;
  work_ += trial.work;
}

// Work is in nodes, of which a core takes about a million a second.
bool SearchBudget::is_spent(const LayoutQueue& queue) const {
  constexpr std::uint64_t kWorkOfOffer = 40;
  constexpr std::uint64_t kLeastWork = 400'000;  // These three are for each of the best.
  constexpr std::uint64_t kMostWork = 2'000'000;
  constexpr std::uint64_t kEnoughTrials = 12;
  constexpr std::size_t kFewestBest = 10;
  const std::uint64_t scale = std::max(best_, kFewestBest);
  const std::uint64_t work =
      (work_ + queue.probes() * Trial::kWorkOfGraph + queue.offers() * kWorkOfOffer) / scale;
  if (fitting_ < best_) return fitting_ > 0 && work >= 2 * kMostWork;
  return work >= (trials_ / scale >= kEnoughTrials ? kLeastWork : kMostWork);
}

}  // namespace etforge
