// The mesh that a run's groups and messages imply, and how a workload names them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etforge/verifier/matching.h"

namespace etforge::lift {

class JobMesh {
 public:
  explicit JobMesh(const Matching& matching);

  // Empty if data parallelism can grow with the number of NPUs.
  const std::string& why_fixed() const { return why_fixed_; }
  Rank data_parallel_size() const { return axes_[data_axis_].digit.size; }
  Rank stages() const;
  // Whether the group grows with the number of NPUs.
  bool grows(const Group& group) const;
  // Whether name_of() and peer_of() give the same text for all these ranks, which have this graph.
  bool describes_alike(const Graph& graph, std::span<const Rank> ranks) const;

  std::string declaration() const;
  std::string name_of(const Group& group, Rank rank) const;
  std::string peer_of(const Peer& peer, Rank rank) const;
  // Returns a condition that holds on these ranks, and on their copies in a larger job.
  std::string condition_for(std::span<const Rank> ranks) const;

 private:
  struct MeshAxis {
    Axis::Digit digit;
    std::string name;
  };

  void cut_into_axes(const Matching& matching);
  void name_axes(const Matching& matching);
  void name_axes_within(const Axis& axis, std::string_view name);
  void check_growth(const Matching& matching);
  std::string product_for(const Axis& axis) const;
  std::optional<Peer> as_shift(const Peer& peer, std::span<const Rank> ranks) const;

  Rank num_npus_;
  std::vector<MeshAxis> axes_;  // Innermost first.
  std::size_t data_axis_ = 0;
  std::string why_fixed_;
};

}  // namespace etforge::lift
