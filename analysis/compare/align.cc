// Myers's O(ND) algorithm, which after `reach` edits keeps the path that has come furthest, and
// starts again from its end.
#include "etforge/analysis/compare/align.h"

#include <algorithm>
#include <tuple>

namespace etforge {
namespace {

using Place = std::int64_t;
using Pairs = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

// A path with `edits` edits lies on a diagonal x - y from -edits to edits, in steps of two.
class Stretch {
 public:
  Stretch(std::span<const std::uint32_t> a, std::span<const std::uint32_t> b) : a_(a), b_(b) {}

  // Appends its matches, offset by `origin`, and returns where the search ended.
  std::pair<Place, Place> search(Place reach, std::pair<Place, Place> origin, Pairs& matches) {
    Place edits = 0;
    Place diagonal = 0;
    for (Place progress = -1;; ++edits) {
      for (Place k = -edits; k <= edits; k += 2) {
        Place x = entry(edits, k).first;
        while (x >= 0 && x < std::ssize(a_) && x - k < std::ssize(b_) && a_[x] == b_[x - k]) ++x;
        furthest_.push_back(x);
        if (x >= 0 && 2 * x - k > progress) {
          progress = 2 * x - k;
          diagonal = k;
        }
      }
      if (edits == reach || progress == std::ssize(a_) + std::ssize(b_)) break;
    }
    const std::pair end(furthest(edits, diagonal), furthest(edits, diagonal) - diagonal);
    const auto known = std::ssize(matches);
    for (; edits >= 0; --edits) {
      const auto [start, previous] = entry(edits, diagonal);
      for (Place x = furthest(edits, diagonal); x-- > start;)
        matches.emplace_back(origin.first + x, origin.second + x - diagonal);
      diagonal = previous;
    }
    std::reverse(matches.begin() + known, matches.end());
    return end;
  }

 private:
  // Returns the furthest x on diagonal k after `edits` edits, or -1 if no such path exists.
  Place furthest(Place edits, Place k) const {
    return std::abs(k) > edits ? -1 : furthest_[edits * (edits + 1) / 2 + (k + edits) / 2];
  }

  // The x at which the last edit enters diagonal k, and the diagonal that it comes from.
  std::pair<Place, Place> entry(Place edits, Place k) const {
    if (edits == 0) return {0, 0};
    Place down = furthest(edits - 1, k + 1);
    if (down - k > std::ssize(b_)) down = -1;
    const Place left = furthest(edits - 1, k - 1);
    const Place across = left >= 0 && left < std::ssize(a_) ? left + 1 : -1;
    return across > down ? std::pair(across, k - 1) : std::pair(down, k + 1);
  }

  std::span<const std::uint32_t> a_;
  std::span<const std::uint32_t> b_;
  std::vector<Place> furthest_;  // x, by edits and then diagonal.
};

}  // namespace

Pairs align(std::span<const std::uint32_t> a, std::span<const std::uint32_t> b, Place reach) {
  Pairs matches;
  for (std::pair<Place, Place> at; at.first < std::ssize(a) && at.second < std::ssize(b);) {
    const auto [x, y] =
        Stretch(a.subspan(at.first), b.subspan(at.second)).search(reach, at, matches);
    at = {at.first + x, at.second + y};
  }
  return matches;
}

}  // namespace etforge
