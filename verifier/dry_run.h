#pragma once

#include <array>
#include <functional>
#include <queue>
#include <tuple>
#include <vector>

#include "etforge/feeder/feeder.h"
#include "etforge/verifier/matching.h"

namespace etforge {

struct DryRunRules {
  // Otherwise a send ends only once its receive is posted.
  bool buffered_sends = true;
  // Whether a rank runs one compute node at a time, and one of its other device nodes (receives
  // apart) at a time, as ASTRA-sim does. The ready node with the lowest id goes first.
  bool compute_resource = false;
  bool communication_resource = false;
  // Returns a node's duration. The default and the minimum are both 1 ns.
  std::function<Nanoseconds(ClassIndex, const Node&)> cost;
};

// Checks that a set can finish, by running one rank of each class through its feeder until all are
// done or none can progress. A collective starts when all its members have arrived.
//
// Most nodes' times depend only on their parents', so each rank runs ahead as far as it can, which
// keeps its graph in the cache. Only claims to an execution resource are handled in time order.
class DryRun {
 public:
  static constexpr Nanoseconds kNever = -1;

  // `matching` must have no findings.
  DryRun(const Matching& matching, DryRunRules rules);

  const Matching& matching() const { return matching_; }
  bool is_done() const;
  bool is_done(ClassIndex rank_class) const { return ranks_[rank_class].feeder.is_done(); }
  // When the node was issued, and when it ended.
  Nanoseconds start(ClassIndex rank_class, NodeIndex node) const {
    return ranks_[rank_class].times[node].start;
  }
  Nanoseconds end(ClassIndex rank_class, NodeIndex node) const {
    return ranks_[rank_class].times[node].end;
  }
  // When the last member arrived.
  Nanoseconds start(const Matching::Call& call) const { return calls_[call.number()].latest; }
  // Returns the node that holds the execution resource that `node` needs.
  NodeIndex resource_holder(ClassIndex rank_class, NodeIndex node) const;

 private:
  template <typename Item>
  using MinHeap = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

  struct Times {
    Nanoseconds start = kNever;
    Nanoseconds end = kNever;
  };
  struct ExecutionResource {
    bool is_contended = false;  // False if the graph's edges already serialise its nodes.
    NodeIndex holder = kNoNode;
    Nanoseconds free_at = 0;
    MinHeap<std::pair<Nanoseconds, NodeIndex>> upcoming;  // By the time at which each is ready.
    MinHeap<NodeIndex> due;

    Nanoseconds next_grant() const;
  };
  struct RankState {
    const Graph* graph;  // The shared dependency structure, which is more likely to be cached.
    Feeder feeder;
    std::vector<Times> times;
    std::array<ExecutionResource, 2> resources;
    bool is_queued = false;

    ExecutionResource* resource_for(const Node& node);
  };
  struct CallState {
    Nanoseconds latest = 0;
    std::uint32_t arrived = 0;
  };

  void mark_contended_resources(ClassIndex rank_class);
  void advance(ClassIndex rank_class);
  void claim(ClassIndex rank_class, const ExecutionResource& resource);
  void grant(Nanoseconds time, ClassIndex rank_class, std::size_t which);
  void begin(ClassIndex rank_class, NodeIndex index, Nanoseconds time);
  void deliver(Matching::Endpoint send, Matching::Endpoint recv);
  void run_from(ClassIndex rank_class, NodeIndex index, Nanoseconds time);
  void finish(ClassIndex rank_class, NodeIndex index, Nanoseconds time);

  const Matching& matching_;
  DryRunRules rules_;
  std::vector<RankState> ranks_;
  std::vector<CallState> calls_;
  std::vector<ClassIndex> runnable_;
  MinHeap<std::tuple<Nanoseconds, ClassIndex, std::size_t>> claims_;
};

// Describes who waits for whom in a stalled dry run, as notes under `message`.
Diagnostic explain_stall(const DryRun& dry_run, std::string_view code, std::string message);

}  // namespace etforge
