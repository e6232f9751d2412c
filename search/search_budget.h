#pragma once

#include "etforge/search/layouts.h"
#include "etforge/search/trial.h"

namespace etforge {

// Says when a search has done enough, though its bounds have not ruled out all that is left. It
// counts work and not time, so that the result is the same on any machine.
class SearchBudget {
 public:
  // `best` is how many layouts the search is to find.
  explicit SearchBudget(std::size_t best) : best_(best) {}

  void note(const Trial& trial);
  bool is_spent(const LayoutQueue& queue) const;

 private:
  std::size_t best_;
  std::size_t trials_ = 0;
  std::size_t fitting_ = 0;
  std::uint64_t work_ = 0;
};

}  // namespace etforge
