#pragma once

#include <vector>

#include "etforge/base/units.h"

namespace etforge {

// How many bytes have been carried by each time, in bounded memory. Its intervals double in length
// whenever the run outgrows them.
class LoadCurve {
 public:
  // The bytes flow evenly from `start` to `end`.
  void add(double bytes, Nanoseconds start, Nanoseconds end);

  struct Samples {
    Nanoseconds interval = 1;
    std::vector<double> bytes;  // In each interval.
  };
  // Nothing may flow after `end`. All curves have the same intervals for it.
  Samples sampled_until(Nanoseconds end) const;

 private:
  static constexpr std::size_t kIntervals = 1024;
  // What happens within one interval.
  struct Change {
    double rate = 0;   // By how much the rate has changed at its end.
    double bytes = 0;  // What those changes have added by then.
  };

  void change_rate(double by, Nanoseconds time);

  Nanoseconds interval_ = 1;
  std::vector<Change> changes_ = std::vector<Change>(kIntervals);
};

}  // namespace etforge
