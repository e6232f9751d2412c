#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/trace/group.h"

namespace etforge {

// The sizes of a network's dimensions, innermost first: rank = c0 + n0 * (c1 + n1 * ...).
struct Shape {
  std::vector<Rank> sizes;

  // From "8x4x2". Throws Error.
  static Shape parse(std::string_view text);
  std::string to_string() const;

  std::size_t count() const { return sizes.size(); }
  Rank num_npus() const { return stride(count()); }
  Rank stride(std::size_t dimension) const;
  Axis axis(std::size_t dimension) const { return {stride(dimension), sizes[dimension]}; }
  // The product of the flagged dimensions. Those beyond the flags are left out.
  Axis axis(const std::vector<bool>& involved) const;

  // The outermost and the innermost dimension in which two ranks differ; 0 if in none.
  std::size_t outermost_between(Rank a, Rank b) const;
  std::size_t innermost_between(Rank a, Rank b) const;
  // The outermost dimension that the group of `rank` spans.
  std::size_t outermost_of(const Group& group, Rank rank) const;

  bool operator==(const Shape&) const = default;
};

}  // namespace etforge
