#include "etforge/search/shortlist.h"

#include <algorithm>
#include <cmath>

namespace etforge {

// Each setting that differs quarters a lesson's weight.
void Shortlist::Entry::weigh(const Lesson& lesson) {
  double weight = 1;
  for (std::size_t i = 0; i < point.size(); ++i) {
    if (i >= lesson.point.size() || point[i] != lesson.point[i]) weight /= 4;
  }
  weights += weight;
  weighted_excess += weight * lesson.excess;
}

Shortlist::Point Shortlist::point_of(const Settings& settings) {
  Point point;
  for (const auto& setting : settings)
    point.push_back(numbers_.try_emplace(setting, numbers_.size()).first->second);
  return point;
}

// The bound itself weighs as much as a lesson with four other settings, so that layouts unlike all
// that were tried get their turn.
double Shortlist::guess(const Entry& entry) const {
  constexpr double kWeightOfBound = 1.0 / 256;
  const double excess = entry.weighted_excess / (entry.weights + kWeightOfBound);
  return static_cast<double>(entry.least_time) * std::exp(std::max(excess, least_excess_));
}

void Shortlist::note_guess(const Entry& entry) {
  const double time = guess(entry);
  if (best_guesses_.size() == round_ && time >= *best_guesses_.rbegin()) return;
  best_guesses_.insert(time);
  if (best_guesses_.size() > round_) best_guesses_.erase(std::prev(best_guesses_.end()));
}

void Shortlist::guess_afresh() {
  best_guesses_.clear();
  for (const Entry& entry : entries_) note_guess(entry);
}

void Shortlist::add(std::size_t id, const Settings& settings, Nanoseconds least_time) {
  Entry& entry = entries_.emplace_back(Entry{id, point_of(settings), least_time});
  for (const Lesson& lesson : lessons_) entry.weigh(lesson);
  note_guess(entry);
}

void Shortlist::learn(const Settings& settings, Nanoseconds least_time, Nanoseconds time) {
  // Later ones would add little but their cost.
  constexpr std::size_t kMostLessons = 500;
  if (least_time == 0 || lessons_.size() == kMostLessons) return;
  const double excess =
      std::log(static_cast<double>(std::max(time, least_time)) / static_cast<double>(least_time));
  least_excess_ = lessons_.empty() ? excess : std::min(least_excess_, excess);
  const Lesson& lesson = lessons_.emplace_back(Lesson{point_of(settings), excess});
  for (Entry& entry : entries_) entry.weigh(lesson);
  guess_afresh();
}

Nanoseconds Shortlist::reach() const {
  if (is_first_round_ && !entries_.empty()) return -1;
  if (best_guesses_.size() < round_) return INT64_MAX;
  return static_cast<Nanoseconds>(*best_guesses_.rbegin() / std::exp(least_excess_)) - 1;
}

std::vector<std::size_t> Shortlist::take_round(Nanoseconds cutoff) {
  is_first_round_ = false;
  std::erase_if(entries_, [&](const Entry& entry) { return entry.least_time > cutoff; });
  std::vector<std::pair<double, std::size_t>> ranked;
  ranked.reserve(entries_.size());
  for (const Entry& entry : entries_) ranked.emplace_back(guess(entry), entry.id);
  const auto end = ranked.begin() + static_cast<std::ptrdiff_t>(std::min(round_, ranked.size()));
  std::ranges::partial_sort(ranked, end);
  std::vector<std::size_t> ids;
  for (auto each = ranked.begin(); each != end; ++each) ids.push_back(each->second);
  std::erase_if(entries_,
                [&](const Entry& entry) { return std::ranges::count(ids, entry.id) > 0; });
  guess_afresh();
  return ids;
}

}  // namespace etforge
