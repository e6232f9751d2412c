#pragma once

#include <map>
#include <vector>

#include "etforge/trace/shape.h"

namespace etforge {

// How one rank's group maps onto the network's dimensions.
struct GroupPlan {
  struct Factor {
    Group group;
    std::size_t dimension = 0;
    auto operator<=>(const Factor&) const = default;
  };

  // If the group is a Cartesian product of subgroups that each lie in one dimension, these are the
  // rank's subgroups, innermost first. Otherwise the only factor is the group itself.
  std::vector<Factor> factors;
  bool is_whole_dimensions = false;

  auto operator<=>(const GroupPlan&) const = default;
};

class GroupPlanner {
 public:
  GroupPlanner(const Group& group, const Shape& shape);

  // Whether all ranks get the same plan.
  bool is_uniform() const { return uniform_.has_value(); }
  GroupPlan plan_for(Rank rank);

 private:
  // The members' coordinates in each dimension. Empty if the group is not their Cartesian product.
  using Coordinates = std::vector<std::vector<Rank>>;
  const Coordinates& coordinates_of(Rank rank);
  GroupPlan finish(std::vector<GroupPlan::Factor> factors) const;

  const Group& group_;
  const Shape& shape_;
  std::optional<GroupPlan> uniform_;
  std::map<Rank, Coordinates> by_first_member_;
};

}  // namespace etforge
