#include "etforge/trace/group.h"

#include <algorithm>

namespace etforge {

Group Group::of_members(std::vector<Rank> members, Rank num_npus) {
  if (std::optional<Axis> axis = Axis::of_members(members, num_npus)) return Group(*axis);
  return listed(std::move(members));
}

Group Group::listed(std::vector<Rank> members) {
  List list{.members = std::move(members)};
  for (Rank i = 0; i < list.members.size(); ++i) list.by_rank.emplace_back(list.members[i], i);
  std::ranges::sort(list.by_rank);
  Group group;
  group.list_ = std::make_shared<const List>(std::move(list));
  return group;
}

std::vector<Rank> Group::members(Rank rank) const {
  if (list_) return list_->members;
  std::vector<Rank> result;
  result.reserve(axis_.size());
  result.push_back(axis_.first_member(rank));
  for (const Axis::Digit& digit : axis_.digits()) {
    const std::size_t block = result.size();
    for (std::size_t i = block; i < block * digit.size; ++i) {
      result.push_back(result[i - block] + digit.stride);
    }
  }
  return result;
}

std::optional<Rank> Group::index_in_list(Rank rank) const {
  const auto found = std::ranges::lower_bound(list_->by_rank, std::pair<Rank, Rank>(rank, 0));
  if (found == list_->by_rank.end() || found->first != rank) return std::nullopt;
  return found->second;
}

std::pair<Rank, Rank> Group::bounds(Rank rank) const {
  if (list_) return {list_->by_rank.front().first, list_->by_rank.back().first};
  const Rank first = axis_.first_member(rank);
  return {first, first + axis_.offset(axis_.size() - 1)};
}

Group Group::with_communicator(std::uint32_t communicator) const {
  Group group = *this;
  group.communicator_ = communicator;
  return group;
}

std::strong_ordering Group::operator<=>(const Group& other) const {
  if (communicator_ != other.communicator_) return communicator_ <=> other.communicator_;
  if (is_axis() != other.is_axis()) return other.is_axis() <=> is_axis();
  if (list_ == other.list_) return axis_ <=> other.axis_;
  return list_->members <=> other.list_->members;
}

}  // namespace etforge
