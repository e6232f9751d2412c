// The layouts that wait for a trial, in order of promise.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "etforge/base/settings.h"
#include "etforge/base/units.h"

namespace etforge {

// Layouts with similar settings exceed their lower bounds by similar factors. So a layout's time is
// guessed from its bound and the factors of the trials so far, and the nearest of those weigh most.
// A guess only orders the trials; it never drops one.
class Shortlist {
 public:
  // `round` is how many take_round() gives at most.
  explicit Shortlist(std::size_t round) : round_(round) {}

  void add(std::size_t id, const Settings& settings, Nanoseconds least_time);
  void learn(const Settings& settings, Nanoseconds least_time, Nanoseconds time);

  // No layout with a higher bound than this could be in the next round.
  Nanoseconds reach() const;
  // Removes and returns the most promising, and forgets those whose bound is above `cutoff`.
  std::vector<std::size_t> take_round(Nanoseconds cutoff);

 private:
  using Point = std::vector<std::uint32_t>;  // A number for each setting with its value.
  struct Lesson {
    Point point;
    double excess;  // The logarithm of the time over the bound.
  };
  struct Entry {
    void weigh(const Lesson& lesson);

    std::size_t id;
    Point point;
    Nanoseconds least_time;
    double weights = 0;
    double weighted_excess = 0;
  };

  Point point_of(const Settings& settings);
  double guess(const Entry& entry) const;
  void note_guess(const Entry& entry);
  void guess_afresh();

  std::size_t round_;
  bool is_first_round_ = true;  // That one takes a single layout, for an early result.
  std::map<Settings::value_type, std::uint32_t> numbers_;
  std::vector<Lesson> lessons_;
  double least_excess_ = 0;
  std::vector<Entry> entries_;
  std::multiset<double> best_guesses_;  // At most a round of them.
};

}  // namespace etforge
