// The times of a run of the builtin engine, in a form that takes a few bytes for each node.
#pragma once

#include <memory>
#include <vector>

#include "etforge/simulator/builtin/rank_program.h"
#include "etforge/simulator/run_times.h"

namespace etforge {

// Loads on a device are integers, so that no result depends on the order in which they are added.
inline constexpr std::uint64_t kFullDevice = 1U << 30U;

// An overloaded device slows all its work by the same factor.
inline double speed_under(std::uint64_t load) {
  return load <= kFullDevice ? 1 : kFullDevice / static_cast<double>(load);
}

// Kernels that ran one after another on a device. All but the last had one speed throughout, so
// their times follow from the start.
struct Stretch {
  Nanoseconds start;
  Nanoseconds host_done_at;  // Before the first was launched.
  Nanoseconds end;
  NodeIndex first;
  std::uint32_t count : 8;
  std::uint32_t collectives : 24;  // How many ran beside it.
};

// What the ranks with one graph share. Such ranks tend to be at the same place in it, so their
// tables are laid out by node first, and by rank within that.
struct GraphLog {
  GraphLog(const Graph& graph, const IssueOrder& order, const Stack& stack, std::size_t rank_count);

  double speed_beside(std::size_t collectives) const {
    return speed_under(kFullDevice + collectives * load_of_collective);
  }

  RankProgram program;
  std::size_t ranks;
  Nanoseconds host_lead;
  std::uint64_t load_of_collective;
  std::vector<NodeTimes> slots;
  std::vector<Stretch> stretches;  // Those that begin a chain.
};

// One rank class's part of the log. Its times are on the clock that all jobs share.
struct RankLog {
  const RankProgram::Step& step(NodeIndex node) const { return graph->program.steps[node]; }
  std::size_t place_of(std::size_t slot) const { return slot * graph->ranks + number; }
  NodeTimes& times_of(NodeIndex node) const { return graph->slots[place_of(step(node).slot)]; }
  void add(const Stretch& stretch) {
    const std::uint32_t chain = step(stretch.first).slot;
    if (chain == RankProgram::kNone) {
      later_stretches.push_back(stretch);
    } else {
      graph->stretches[place_of(chain)] = stretch;
    }
  }

  GraphLog* graph = nullptr;
  std::uint32_t number = 0;  // Among the ranks of the graph.
  Pace pace;
  Nanoseconds end = 0;
  std::vector<Stretch> later_stretches;  // Of chains that were cut.
};

// Goes through a stretch. A kernel works first, and what it waits for the host is added after that.
class StretchWalk {
 public:
  StretchWalk(const RankLog& log, const Stretch& stretch)
      : start(stretch.start),
        host{stretch.host_done_at, log.graph->host_lead},
        step_(&log.step(stretch.first)),
        pace_(log.pace),
        speed_(log.graph->speed_beside(stretch.collectives)) {
    enter();
  }

  void next() {
    start = end();
    ++step_;
    enter();
  }
  Nanoseconds end() const { return work_end + wait; }

  // Of the present kernel.
  Nanoseconds start;
  Nanoseconds work = 0;  // At the speed 1.
  Nanoseconds work_end = 0;
  Nanoseconds wait = 0;
  HostClock host;

 private:
  void enter() {
    work = pace_.slowed(step_->duration, step_->id);
    wait = host.launch(step_->launch, start);
    work_end = start + (speed_ == 1 ? work : to_duration(static_cast<double>(work) / speed_));
  }

  const RankProgram::Step* step_;
  Pace pace_;
  double speed_;
};

// The log of one job, which gives its times from that job's start.
class RunLog : public RunTimes::Log {
 public:
  RunTimes::Row row(ClassIndex rank_class) const override;
  std::optional<NodeTimes> find(Matching::Endpoint node) const override;
  Nanoseconds end_of(ClassIndex rank_class) const override { return ranks[rank_class].end - start; }

  Nanoseconds start = 0;
  std::vector<std::unique_ptr<GraphLog>> graphs;
  std::vector<RankLog> ranks;  // By rank class.
};

}  // namespace etforge
