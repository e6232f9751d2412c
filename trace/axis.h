#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace etforge {

using Rank = std::uint32_t;

// A regular partition of all ranks into groups of equal size. Read a rank as a mixed-radix number:
// its group is the ranks that differ from it only in the axis's digits. Mesh axes, network
// dimensions and their products all have this form. Equal partitions compare equal.
class Axis {
 public:
  // The digit (rank / stride) % size.
  struct Digit {
    Rank stride = 1;
    Rank size = 1;
    auto operator<=>(const Digit&) const = default;
  };

  Axis() = default;  // Puts every rank in a group of its own.
  Axis(Rank stride, Rank size);

  // The axis on which `members`, in this order, are one group, if there is one.
  static std::optional<Axis> of_members(std::span<const Rank> members, Rank num_npus);
  // The product, with this axis innermost. Empty if the two overlap.
  std::optional<Axis> times(const Axis& outer) const;
  // {inner, outer}. Empty if `inner_size` does not fall on a digit boundary.
  std::optional<std::pair<Axis, Axis>> split(Rank inner_size) const;

  Rank size() const { return size_; }
  const std::vector<Digit>& digits() const { return digits_; }

  // Returns the position of `rank` in its group.
  Rank index_of(Rank rank) const {
    Rank index = 0;
    Rank weight = 1;
    for (const Digit& digit : digits_) {
      index += rank / digit.stride % digit.size * weight;
      weight *= digit.size;
    }
    return index;
  }

  Rank first_member(Rank rank) const {
    Rank first = rank;
    for (const Digit& digit : digits_) first -= rank / digit.stride % digit.size * digit.stride;
    return first;
  }

  // Returns the difference in rank between member `index` and the first member of any group.
  Rank offset(Rank index) const {
    Rank distance = 0;
    for (const Digit& digit : digits_) {
      distance += index % digit.size * digit.stride;
      index /= digit.size;
    }
    return distance;
  }

  Rank member(Rank rank, Rank index) const { return first_member(rank) + offset(index); }

  // Returns the member `places` positions after `rank`, wrapping round. Requires places < size().
  Rank shifted(Rank rank, Rank places) const {
    const Rank from = index_of(rank);
    const Rank to = from + places - (places < size_ - from ? 0 : size_);
    return digits_.size() == 1 ? rank + (to - from) * digits_[0].stride : member(rank, to);
  }

  auto operator<=>(const Axis&) const = default;

 private:
  void push(Digit digit);

  std::vector<Digit> digits_;  // Innermost first; none of size 1, and neighbours merged.
  Rank size_ = 1;
};

}  // namespace etforge
