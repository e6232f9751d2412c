// Why a run takes its time. Times are for one step and, unless they name a rank, for the mean rank.
#pragma once

#include <string>
#include <vector>

#include "etforge/analysis/without_bound.h"

namespace etforge {

enum class Grouping : std::uint8_t { kName, kClass, kRank };
inline constexpr unsigned kGroupings = 3;
std::string_view name_of(Grouping grouping);

struct Explanation {
  struct Gain {
    Bound bound;
    double share = 0;  // Of the critical path.
    Nanoseconds time_without = 0;
  };
  struct Item {
    std::string name;
    double calls = 0;
    double time = 0;
  };
  // Ranks that are alike, and the collectives that they reach after all other members.
  struct Latecomer {
    std::vector<Rank> ranks;
    std::uint64_t calls = 0;
    double wait = 0;  // From the arrival of the last member before them.
  };

  // Keeps the `top` largest of each list. Throws Error.
  Explanation(const FinishedRun& run, Grouping grouping, std::size_t top);

  void add_to(Json& json) const;

  std::vector<Gain> gains;  // For each bound that is on the critical path.
  std::vector<Item> kernels;
  std::vector<Item> host_operators;
  std::vector<Latecomer> latecomers;
  std::array<double, kIdleCauses> idle{};
};

}  // namespace etforge
