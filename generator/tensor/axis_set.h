#pragma once

#include <vector>

#include "etforge/trace/axis.h"

namespace etforge::language {

// An unordered set of mesh axes and parts of axes. The operators throw Error if two sets divide an
// axis into sizes that do not nest, such as groups of 2 and of 3.
class AxisSet {
 public:
  AxisSet() = default;
  explicit AxisSet(const Axis& axis);

  bool empty() const { return spans_.empty(); }
  Rank size() const;
  // Innermost first.
  Axis axis() const;

  AxisSet operator|(const AxisSet& other) const;
  AxisSet operator&(const AxisSet& other) const;
  AxisSet operator-(const AxisSet& other) const;
  AxisSet& operator|=(const AxisSet& other) { return *this = *this | other; }
  bool operator==(const AxisSet&) const = default;

 private:
  // The digit of a rank's number from the stride `low` up to the stride `high`.
  struct Span {
    Rank low;
    Rank high;
    bool operator==(const Span&) const = default;
  };

  bool covers(Rank stride) const;
  void append(Span span);
  AxisSet combine(const AxisSet& other, bool (*keep)(bool, bool)) const;

  std::vector<Span> spans_;  // Sorted, with adjacent spans merged.
};

}  // namespace etforge::language
