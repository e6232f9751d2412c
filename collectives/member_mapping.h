// Which schedule a rank runs for a collective, and as which member.
#pragma once

#include <functional>
#include <map>

#include "etforge/collectives/library.h"
#include "etforge/collectives/member_program.h"
#include "etforge/collectives/uses.h"
#include "etforge/trace/group_plan.h"

namespace etforge {

struct MemberPosition {
  const MemberPrograms* programs = nullptr;
  Rank member = 0;
  std::vector<Group> lines;  // By level: the ranks that differ from this one only in it.

  bool is_unturned = true;  // Whether the root comes first, so that the numbering is not rotated.

  Peer peer_of(Rank rank, const MemberPrograms::Message& message) const;
  // Whether ranks with the same role and lines have the same peers.
  bool is_symbolic() const;
  // For a step that pairs members: the axis of those pairs, if there is one.
  std::optional<Axis> pair_axis(const MemberPrograms::Message& message) const;
};

// For one thread at a time. Throws Error.
class MemberMapping {
 public:
  // `shape` is called only for an algorithm with a part for each dimension.
  MemberMapping(AlgorithmLibrary& library, std::function<Shape()> shape)
      : library_(library), shape_of_(std::move(shape)) {}

  // `group` must outlive this.
  MemberPosition position_of(Rank rank, const Group& group, const AlgorithmUse& use);

 private:
  AlgorithmLibrary& library_;
  std::function<Shape()> shape_of_;
  std::optional<Shape> shape_;
  std::map<Group, GroupPlanner> planners_;
  std::map<const ChunkSchedule*, MemberPrograms> programs_;
};

}  // namespace etforge
