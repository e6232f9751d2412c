#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "etforge/simulator_bridge/config/astra_config.h"

namespace etforge {

// Computes when each member of a group ends a collective in ASTRA-sim, where it is not a barrier.
class AstraCollectives {
 public:
  using Times = std::vector<Nanoseconds>;

  // If `is_symmetric`, all members arrive together and have equal links, so one time serves all.
  // Adds a message to `approximations` for each thing that is not modelled exactly.
  AstraCollectives(const AstraConfig& config, const Group& group, Rank rank, bool is_symmetric,
                   std::set<std::string>& approximations);

  // Turns the members' times of arrival, in the group's order, into their ends. `size` is the
  // comm_size. Throws Error on an algorithm that is not modelled.
  void run(CollectiveKind kind, Bytes size, Times& times);

 private:
  // The members that one run of an algorithm joins.
  struct Line {
    std::vector<Rank> ranks;
    std::vector<std::size_t> places;  // Indices into `times`. Just one if the group is symmetric.
  };
  struct Level {
    std::size_t dimension;
    std::vector<Line> lines;
  };
  struct Phase {
    const Level* level;
    std::string algorithm;
    CollectiveKind kind;
    Bytes size;
    bool runs_backwards = false;  // Whether it goes round its rings in reverse.
  };
  // One chunk in one phase. It starts after two earlier turns: the chunk's previous phase, and the
  // turn that frees a place in its queue.
  struct Turn {
    std::size_t phase;
    std::optional<std::size_t> after_own;
    std::optional<std::size_t> after_other;
  };
  struct Plan {
    std::vector<Phase> phases;
    std::vector<Turn> turns;
    Times durations;  // For members that arrive together.
  };

  Level level_of(std::size_t dimension, const Group& group, Rank rank) const;
  std::vector<Phase> phases_of(CollectiveKind kind, Bytes chunk) const;
  std::vector<Turn> queue_up(const std::vector<Phase>& phases, std::uint64_t chunks) const;
  Plan make_plan(CollectiveKind kind, Bytes size) const;
  void run_plan(const Plan& plan, Times& times) const;
  void run_phase(const Phase& phase, Times& times) const;

  const AstraConfig& config_;
  std::set<std::string>& approximations_;
  Shape shape_;
  std::size_t places_;
  bool is_subgroup_;
  Level flat_;
  std::vector<Level> levels_;  // The dimensions of a group that is no sub-group.
  std::map<std::pair<CollectiveKind, Bytes>, Plan> plans_;
};

}  // namespace etforge
