#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "etforge/trace/axis.h"

namespace etforge {

// The members of a collective, in a form that many ranks can share: an axis, which gives each rank
// its own group, or one list of ranks. Methods that take `rank` answer for that rank's group.
class Group {
 public:
  // The communicator of collectives that name no group.
  static constexpr std::uint32_t kUnnamed = 0x7FFF'FFFF;

  Group() = default;
  explicit Group(Axis axis) : axis_(std::move(axis)) {}
  // Uses an axis if one fits, so that equal groups compare equal. Only members may use the result.
  static Group of_members(std::vector<Rank> members, Rank num_npus);
  // Keeps the members as a list, even if an axis would fit.
  static Group listed(std::vector<Rank> members);

  bool is_axis() const { return !list_; }
  const Axis& axis() const { return axis_; }

  Rank size() const { return list_ ? static_cast<Rank>(list_->members.size()) : axis_.size(); }
  Rank member(Rank rank, Rank index) const {
    return list_ ? list_->members[index] : axis_.member(rank, index);
  }
  std::vector<Rank> members(Rank rank) const;
  std::optional<Rank> index_of(Rank rank) const {
    return list_ ? index_in_list(rank) : axis_.index_of(rank);
  }
  // The lowest and the highest member.
  std::pair<Rank, Rank> bounds(Rank rank) const;

  // Tells apart groups with the same members, whose collectives are ordered separately.
  std::uint32_t communicator() const { return communicator_; }
  Group with_communicator(std::uint32_t communicator) const;

  std::strong_ordering operator<=>(const Group& other) const;
  bool operator==(const Group& other) const { return std::is_eq(*this <=> other); }

 private:
  struct List {
    std::vector<Rank> members;
    std::vector<std::pair<Rank, Rank>> by_rank;  // {member, index}, sorted.
  };

  std::optional<Rank> index_in_list(Rank rank) const;

  Axis axis_;
  std::shared_ptr<const List> list_;
  std::uint32_t communicator_ = 0;
};

// The other end of a message, in a form that many ranks can share.
struct Peer {
  enum class Kind : std::uint8_t {
    kRank,   // The rank `value`, which a damaged file may put out of range.
    kShift,  // The member `value` positions further along `axis`, wrapping round.
    kAt,     // Member `value` of `axis`.
  };

  Kind kind = Kind::kRank;
  std::int64_t value = 0;
  Axis axis;

  std::int64_t of(Rank rank) const {
    if (kind == Kind::kRank) return value;
    if (kind == Kind::kAt) return axis.member(rank, static_cast<Rank>(value));
    return axis.shifted(rank, static_cast<Rank>(value < axis.size() ? value : value % axis.size()));
  }

  auto operator<=>(const Peer&) const = default;
};

}  // namespace etforge
