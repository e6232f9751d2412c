#include "etforge/simulator/load_curve.h"

#include <algorithm>

namespace etforge {

void LoadCurve::change_rate(double by, Nanoseconds time) {
  while (static_cast<std::size_t>(time / interval_) >= kIntervals) {
    for (std::size_t i = 0; i < kIntervals / 2; ++i) {
      const Change first = changes_[2 * i];
      const Change second = changes_[2 * i + 1];
      changes_[i] = {first.rate + second.rate,
                     first.bytes + first.rate * static_cast<double>(interval_) + second.bytes};
    }
    std::fill(changes_.begin() + kIntervals / 2, changes_.end(), Change());
    interval_ *= 2;
  }
  Change& change = changes_[time / interval_];
  change.rate += by;
  change.bytes += by * static_cast<double>(interval_ - time % interval_);
}

void LoadCurve::add(double bytes, Nanoseconds start, Nanoseconds end) {
  end = std::max(end, start + 1);
  const double rate = bytes / static_cast<double>(end - start);
  change_rate(-rate, end);
  change_rate(rate, start);
}

LoadCurve::Samples LoadCurve::sampled_until(Nanoseconds end) const {
  LoadCurve whole = *this;
  whole.change_rate(0, end);
  std::vector<double> bytes;
  double rate = 0;
  for (Nanoseconds start = 0; start < end; start += whole.interval_) {
    const Change& change = whole.changes_[bytes.size()];
    bytes.push_back(std::max(rate * static_cast<double>(whole.interval_) + change.bytes, 0.0));
    rate += change.rate;
  }
  return {whole.interval_, std::move(bytes)};
}

}  // namespace etforge
