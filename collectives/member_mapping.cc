#include "etforge/collectives/member_mapping.h"

#include <algorithm>

namespace etforge {

std::optional<Axis> MemberPosition::pair_axis(const MemberPrograms::Message& message) const {
  const Rank bit = programs->flipped_bit[message.step];
  const Group& line = lines[programs->schedule.steps[message.step].level];
  const auto parts =
      bit != 0 && is_unturned && line.is_axis() ? line.axis().split(bit) : std::nullopt;
  const auto pair = parts ? parts->second.split(2) : std::nullopt;
  return pair ? std::optional(pair->first) : std::nullopt;
}

bool MemberPosition::is_symbolic() const {
  const auto has_axis = [&](const MemberPrograms::Message& message) {
    return programs->flipped_bit[message.step] == 0 || pair_axis(message);
  };
  return std::ranges::all_of(lines, &Group::is_axis) &&
         std::ranges::all_of(programs->messages[member], has_axis);
}

Peer MemberPosition::peer_of(Rank rank, const MemberPrograms::Message& message) const {
  const Group& line = lines[programs->schedule.steps[message.step].level];
  const Rank distance = programs->distance(member, message);
  if (!line.is_axis())
    return {.value = line.member(rank, (*line.index_of(rank) + distance) % line.size())};
  if (const std::optional<Axis> pair = pair_axis(message)) return {Peer::Kind::kShift, 1, *pair};
  return {Peer::Kind::kShift, distance, line.axis()};
}

MemberPosition MemberMapping::position_of(Rank rank, const Group& group, const AlgorithmUse& use) {
  std::vector<GroupPlan::Factor> factors = {{group}};
  if (use.choice.names.size() > 1) {
    if (!shape_) shape_ = shape_of_();
    factors = planners_.try_emplace(group, group, *shape_).first->second.plan_for(rank).factors;
    if (factors.size() == 1) factors[0].dimension = shape_->outermost_of(group, rank);
  }
  const Rank root = group.member(rank, use.root);
  MemberPosition position;
  std::vector<AlgorithmLibrary::Level> levels;
  for (const auto& [line, dimension] : factors) {
    // Number the members from the one that has the root's coordinate in this dimension.
    Rank in_line = root;
    if (factors.size() > 1)
      in_line = shape_->axis(dimension).member(rank, shape_->axis(dimension).index_of(root));
    position.member = position.member * line.size() +
                      (*line.index_of(rank) + line.size() - *line.index_of(in_line)) % line.size();
    position.lines.push_back(line);
    position.is_unturned = position.is_unturned && line.index_of(in_line) == 0U;
    levels.push_back({use.choice.name_for(dimension), line.size()});
  }
  const ChunkSchedule& schedule =
      library_.schedule(levels, scheduled_kind(use.kind), use.choice.may_fall_back);
  position.programs = &programs_.try_emplace(&schedule, schedule).first->second;
  return position;
}

}  // namespace etforge
