#pragma once

#include <array>
#include <limits>
#include <optional>
#include <queue>
#include <vector>

#include "etforge/verifier/matching.h"

namespace etforge {

struct NodeTimes {
  static constexpr Nanoseconds kNever = -1;
  Nanoseconds start = kNever;  // Its parents had ended, and it had its slot.
  Nanoseconds end = kNever;
};
// By class and node.
using Timetable = std::vector<std::vector<NodeTimes>>;

template <typename Item>
using EarliestFirst = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

class Engine;

// What things cost, and what waits for what. Each `start_` must lead to Engine::end_at(), at once
// or from a later advance().
class Rules {
 public:
  static constexpr Nanoseconds kNoEvent = std::numeric_limits<Nanoseconds>::max();
  virtual ~Rules() = default;

  virtual std::optional<ResourceKind> resource_of(const Node& node) const = 0;
  // Whether a freed slot is filled after each node that ends, or once all of that moment have.
  virtual bool fills_resources_eagerly() const = 0;
  virtual bool keeps_recorded_transfers() const { return false; }
  // For a node that waits for no other rank. Does nothing with any other, and returns false.
  virtual bool start_alone(Engine& engine, Matching::Endpoint node) = 0;
  // Once all members have arrived. Ends the node of each.
  virtual void start_call(Engine& engine, const Matching::Call& call) = 0;
  // Ends the send, when its data has arrived.
  virtual void start_message(Engine& engine, Matching::Endpoint send) = 0;

  // For rules with events of their own. The first is called once nothing more happens at `now`.
  virtual Nanoseconds next_event(Nanoseconds /*now*/) { return kNoEvent; }
  virtual void advance(Engine& /*engine*/) {}
};

// Runs one rank of each class through its feeder, in order of time. Nothing depends on how classes
// are numbered, so the times are the same however the set is folded.
class Engine {
 public:
  // `matching` must have no findings. Throws Error if the ranks stall.
  static Timetable run(const Matching& matching, Rules& rules);

  Nanoseconds now() const { return now_; }
  Nanoseconds start_of(Matching::Endpoint node) const {
    return times_[node.rank_class][node.node].start;
  }
  void end_at(Matching::Endpoint node, Nanoseconds time);

 private:
  struct Event {
    Nanoseconds time;
    Nanoseconds planned_at;
    NodeIndex node;
    ClassIndex rank_class;
    auto operator<=>(const Event&) const = default;
  };
  struct ExecutionResource {
    NodeIndex holder = kNoNode;
    EarliestFirst<NodeIndex> waiting;
  };
  struct RankState {
    const Graph* graph;
    Feeder feeder;
    std::array<ExecutionResource, 2> resources;
    bool has_news = false;
  };

  Engine(const Matching& matching, Rules& rules);
  void run_moment();
  void issue(ClassIndex rank_class);
  void start(Matching::Endpoint node);
  void end_receive(Matching::Endpoint recv, Nanoseconds arrival);
  void check_done() const;

  const Matching& matching_;
  Rules& rules_;
  Timetable times_;
  std::vector<RankState> ranks_;
  std::vector<std::uint32_t> arrived_;  // By call.
  EarliestFirst<Event> events_;
  std::vector<ClassIndex> with_news_;
  Nanoseconds now_ = 0;
};

}  // namespace etforge
