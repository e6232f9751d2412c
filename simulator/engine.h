// To add an engine, derive from Rules, and write a function like builtin_folding() that keeps apart
// the ranks which your rules time differently. Give it an EngineKind, counted in kEngineKinds. In
// driver/simulate.cc, name it and copy the steps of simulate_builtin(). Search for kBuiltin to see
// what only that engine gets, and name yours in the help of `engine` and in
// tests/cli/simulate.transcript.
#pragma once

#include <array>
#include <optional>
#include <queue>
#include <vector>

#include "etforge/simulator/run_times.h"

namespace etforge {

template <typename Item>
using EarliestFirst = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

class Engine;

// Decides how long nodes take and which execution resource they need. Each `start_` function must
// call Engine::end_at().
class Rules {
 public:
  virtual ~Rules() = default;

  virtual std::optional<ResourceKind> resource_of(const Node& node) const = 0;
  // Starts a node that waits for no other rank. For any other node, only returns false.
  virtual bool start_alone(Engine& engine, Matching::Endpoint node) = 0;
  // Called once all members have arrived. Must end the node of each.
  virtual void start_call(Engine& engine, const Matching::Call& call) = 0;
  // Must end the send at the time when its data arrives.
  virtual void start_message(Engine& engine, Matching::Endpoint send) = 0;
};

// Runs one rank of each rank class through its feeder as ASTRA-sim does, which refills a freed
// resource as each node ends. The times are the same however the set is folded.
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
  };

  Engine(const Matching& matching, Rules& rules);
  void finish(Event event);
  void issue(ClassIndex rank_class);
  void start(Matching::Endpoint node);

  const Matching& matching_;
  Rules& rules_;
  Timetable times_;
  std::vector<RankState> ranks_;
  std::vector<std::uint32_t> arrived_;  // By call.
  EarliestFirst<Event> events_;
  Nanoseconds now_ = 0;
};

}  // namespace etforge
