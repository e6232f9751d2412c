// Time moves from instant to instant. In each moment of an instant, all nodes that are due end, and
// then all that are ready start. After the last moment, kernels and flows get their new speeds.
// Nothing depends on how the ranks are numbered, so the times are the same however a set is folded.
#include "etforge/simulator/builtin/builtin_engine.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "etforge/base/cancellation.h"
#include "etforge/base/parallel.h"
#include "etforge/simulator/builtin/device.h"
#include "etforge/simulator/builtin/transfers.h"

namespace etforge {
namespace {

class BuiltinEngine {
 public:
  BuiltinEngine(std::span<const BuiltinJob> jobs, std::vector<NetworkModel*> networks)
      : transfers_(std::move(networks)), next_change_(transfers_.next_change()) {
    std::size_t ranks = 0;
    for (const BuiltinJob& job : jobs) ranks += job.result.matching->classes();
    ranks_.reserve(ranks);
    for (const BuiltinJob& job : jobs) add_job(job);
  }

  void run() {
    constexpr unsigned kInstantsBetweenChecks = 1024;
    for (unsigned instant = 0;; ++instant) {
      if (instant % kInstantsBetweenChecks == 0) check_cancelled();
      run_moments();
      const Nanoseconds next = adapt_speeds();
      if (next == kNoEvent) break;
      events_.advance_to(next);
      if (next == next_flow_end_) end_flows();
    }
    for (Job& job : jobs_) {
      for (auto& delays : job.result.sharing_delays) std::ranges::sort(delays);
      job.result.times = RunTimes(std::move(job.log), job.matching.classes());
    }
  }

 private:
  using Role = RankProgram::Role;
  using Step = RankProgram::Step;
  using Endpoint = Matching::Endpoint;
  static constexpr std::uint32_t kStartOfJob = Event::kOfDevice - 1;

  struct Job {
    const Matching& matching;
    const System& system;
    Simulation& result;
    RankNumber first_rank;
    std::unique_ptr<RunLog> log;
    std::vector<std::uint32_t> arrived;                          // By call.
    std::vector<std::vector<std::uint32_t>> unfinished_parents;  // By graph, join and rank.
  };
  struct RankState {
    DeviceRun device;
    RankLog* log;
    const Step* steps;
    std::uint32_t* unfinished_parents;
    std::uint32_t job;
    bool is_device_held = false;
    bool has_news = false;
    bool has_new_load = false;
    NodeIndex instant_holder = kNoNode;  // A node of no duration that holds the device.
    std::uint64_t load = 0;              // As its collectives know it.
    std::vector<NodeIndex> ready;
    std::vector<NodeIndex> waiting;  // For the device. A heap.
    std::vector<Transfers::Id> collectives;
  };

  void add_job(const BuiltinJob& given) {
    const Matching& matching = *given.result.matching;
    const TraceSet& set = matching.set();

    Job& job = jobs_.emplace_back(
        Job{matching, given.system, given.result, static_cast<RankNumber>(ranks_.size()),
            std::make_unique<RunLog>(), std::vector<std::uint32_t>(matching.calls())});
    RunLog& log = *job.log;
    log.start = given.start;
    std::vector<std::uint32_t> counts(set.graphs.size());
    log.ranks.resize(matching.classes());
    for (ClassIndex i = 0; i < matching.classes(); ++i)
      log.ranks[i].number = counts[set.graph_of[matching.first_rank(i)]]++;
    log.graphs.resize(set.graphs.size());
    job.unfinished_parents.resize(set.graphs.size());
    parallel_for(set.graphs.size(), [&](std::size_t i) {
      log.graphs[i] = std::make_unique<GraphLog>(set.graphs[i], matching.issue_orders()[i],
                                                 given.system.stack, counts[i]);
      for (const std::uint32_t parents : log.graphs[i]->program.parents_of_joins)
        job.unfinished_parents[i].insert(job.unfinished_parents[i].end(), counts[i], parents);
    });
    given.result.sharing_delays.assign(matching.classes(), {});
    for (ClassIndex i = 0; i < matching.classes(); ++i) {
      const GraphIndex graph = set.graph_of[matching.first_rank(i)];
      RankLog& own = log.ranks[i];
      own.graph = log.graphs[graph].get();
      own.pace = given.system.imperfections.pace_of(matching.first_rank(i));
      own.end = given.start;
      const auto number = static_cast<RankNumber>(ranks_.size());
      ranks_.push_back({.device = DeviceRun(number, own, given.start),
                        .log = &own,
                        .steps = own.graph->program.steps.data(),
                        .unfinished_parents = job.unfinished_parents[graph].data(),
                        .job = static_cast<std::uint32_t>(jobs_.size() - 1)});
      events_.push({given.start, number, kStartOfJob});
    }
  }

  Nanoseconds now() const { return events_.now(); }
  NodeTimes& times_of(RankNumber number, NodeIndex node) {
    return ranks_[number].log->times_of(node);
  }
  static const Node& node_of(const Job& job, Endpoint node) {
    return job.matching.graph(node.rank_class).nodes[node.node];
  }

  void run_moments() {
    for (is_first_moment_ = true; events_.take_due(due_); is_first_moment_ = false) {
      for (const Event& event : due_) handle(event);
      for (const RankNumber number : with_news_) issue(number);
      with_news_.clear();
    }
  }

  void handle(const Event& event) {
    RankState& rank = ranks_[event.rank];
    if (event.what == kStartOfJob) {
      rank.ready = rank.log->graph->program.roots;
      note_news(event.rank);
    } else if (event.what < Event::kOfDevice) {
      if (event.what == rank.instant_holder) rank.is_device_held = false;
      finish(event.rank, event.what);
    } else if (rank.device.expects(event)) {
      reach_device_event(event.rank);
    }
  }

  void reach_device_event(RankNumber number) {
    RankState& rank = ranks_[number];
    const NodeIndex kernel = rank.device.reach_event(events_);
    if (!rank.collectives.empty()) note_new_load(number);
    if (kernel == kNoNode) return;
    rank.is_device_held = false;
    finish(number, kernel);
  }

  void finish(RankNumber number, NodeIndex node) {
    RankState& rank = ranks_[number];
    rank.log->end = now();
    note_news(number);
    bool disturbs_device = false;
    for (const NodeIndex child : rank.log->graph->program.children->of(node)) {
      const Step& step = rank.steps[child];
      if (step.join != RankProgram::kNone &&
          --rank.unfinished_parents[rank.log->place_of(step.join)] > 0)
        continue;
      rank.ready.push_back(child);
      disturbs_device = disturbs_device || step.takes_device() || step.launch > 0;
    }
    if (!disturbs_device || !rank.is_device_held) return;
    note_new_load(number);
    if (rank.device.interrupt(is_first_moment_, events_)) reach_device_event(number);
  }

  void note_news(RankNumber number) {
    if (!std::exchange(ranks_[number].has_news, true)) with_news_.push_back(number);
  }
  void note_new_load(RankNumber number) {
    if (!std::exchange(ranks_[number].has_new_load, true)) with_new_loads_.push_back(number);
  }

  // Nodes start in the order of their ids, but those that need the device come last.
  void issue(RankNumber number) {
    RankState& rank = ranks_[number];
    rank.has_news = false;
    if (rank.ready.size() > 1) std::ranges::sort(rank.ready);
    for (const NodeIndex node : rank.ready) {
      if (rank.steps[node].takes_device()) {
        rank.waiting.push_back(node);
        std::ranges::push_heap(rank.waiting, std::greater());
      } else {
        start(number, node);
      }
    }
    rank.ready.clear();
    if (rank.is_device_held || rank.waiting.empty()) return;
    std::ranges::pop_heap(rank.waiting, std::greater());
    const NodeIndex node = rank.waiting.back();
    rank.waiting.pop_back();
    rank.is_device_held = true;
    if (rank.steps[node].is_kernel()) {
      // Whatever else waits has a higher id than the whole chain.
      rank.device.begin(node, now());
      note_new_load(number);
    } else {
      rank.instant_holder = node;
      start(number, node);
    }
  }

  void start(RankNumber number, NodeIndex node) {
    RankState& rank = ranks_[number];
    const Step& step = rank.steps[node];
    times_of(number, node).start = now();
    rank.device.launch(step.launch, now());
    Job& job = jobs_[rank.job];
    const Endpoint self{number - job.first_rank, node};
    switch (step.role) {
      case Role::kCollective:
        arrive(job, self);
        break;
      case Role::kSend:
        nodes_.assign(1, self);
        if (has_own_time(node_of(job, self)) ||
            !start_transfer(rank.job, Transfers::Task::kMessage))
          end_at(number, node, now() + step.duration);
        break;
      case Role::kRecv: {
        const Endpoint send = job.matching.partner_of(self.rank_class, node);
        const Nanoseconds arrival = times_of(job.first_rank + send.rank_class, send.node).end;
        if (arrival != NodeTimes::kNever) end_receive(job, self, arrival);
        break;
      }
      case Role::kMemory:
        start_memory(job, self);
        break;
      case Role::kPaced:
        end_at(number, node, now() + rank.log->pace.slowed(step.duration, step.id));
        break;
      default:
        end_at(number, node, now() + step.duration);
    }
  }

  void arrive(Job& job, Endpoint node) {
    const Matching::Call call = job.matching.call_of(node.rank_class, node.node);
    if (++job.arrived[call.number()] < call.group_class.members.size()) return;
    // Members that arrived early also recorded their wait, so the shortest time is the transfer's.
    Nanoseconds recorded = kLongestDuration;
    nodes_.clear();
    for (const Matching::GroupClass::Member& member : call.group_class.members) {
      const Endpoint own = nodes_.emplace_back(member.rank_class, member.calls[call.sequence]);
      if (recorded > 0)
        recorded =
            std::min(recorded, has_own_time(node_of(job, own)) ? node_of(job, own).duration : 0);
    }
    if (recorded == 0 && start_transfer(&job - jobs_.data(),
                                        &call.group_class - job.matching.group_classes().data()))
      return;
    for (const Endpoint own : nodes_)
      end_at(job.first_rank + own.rank_class, own.node, now() + recorded);
  }

  // Starts the transfer of `nodes_`, unless it crosses no link.
  bool start_transfer(std::size_t job, std::size_t group_class, double part = 1) {
    const std::optional<Transfers::Id> id = transfers_.start(job, group_class, nodes_, now(), part);
    if (!id || !transfers_[*id].is_collective()) return id.has_value();
    for (const Endpoint node : transfers_[*id].nodes) {
      const RankNumber number = jobs_[job].first_rank + node.rank_class;
      ranks_[number].collectives.push_back(*id);
      transfers_.change_load(*id, 0, ranks_[number].load);
      note_new_load(number);
    }
    return true;
  }

  void release_devices(Transfers::Id id) {
    const Transfers::Task& task = transfers_[id];
    if (!task.is_collective()) return;
    for (const Endpoint node : task.nodes) {
      const RankNumber number = jobs_[task.job].first_rank + node.rank_class;
      std::erase(ranks_[number].collectives, id);
      note_new_load(number);
    }
  }

  // A rank class lies within one memory pool, and each of its ranks runs this flow.
  void start_memory(const Job& job, Endpoint node) {
    const Rank pool_size = job.system.remote_memory.pool_size(job.system.shape());
    const Rank rank = job.matching.first_rank(node.rank_class);
    const RankNumber pool =
        job.first_rank + job.matching.folding().class_of[rank - rank % pool_size];
    const auto flows =
        static_cast<std::uint32_t>(pool_size > 1 ? job.matching.ranks(node.rank_class).size() : 1);
    const double work =
        static_cast<double>(node_of(job, node).bytes) / job.system.remote_memory.link.bandwidth;
    const LinkSharing::FlowId id = memory_links_.start({work, 1, {{pool, flows, 1}}}, now());
    if (id == memory_users_.size()) memory_users_.emplace_back();
    memory_users_[id] = {job.first_rank + node.rank_class, node.node};
  }

  void end_flows() {
    transfers_.end_due(now(), [&](Transfers::Id id) {
      const Transfers::Task& task = transfers_[id];
      const Job& job = jobs_[task.job];
      release_devices(id);
      for (const Endpoint node : task.nodes) {
        end_at(job.first_rank + node.rank_class, node.node, now() + task.latency);
        if (job.system.fabric && task.delay >= 1)
          job.result.sharing_delays[node.rank_class].emplace_back(node.node,
                                                                  std::llround(task.delay));
      }
    });
    while (const std::optional<LinkSharing::FlowId> id = memory_links_.take_ended(now())) {
      const auto [number, node] = memory_users_[*id];
      end_at(number, node,
             now() + to_duration(jobs_[ranks_[number].job].system.remote_memory.link.latency));
    }
  }

  void end_at(RankNumber number, NodeIndex node, Nanoseconds time) {
    NodeTimes& times = times_of(number, node);
    if (times.end != NodeTimes::kNever) return;  // A receive whose end is already scheduled.
    times.end = time;
    events_.push({time, number, node});
    if (ranks_[number].steps[node].role != Role::kSend) return;
    const Job& job = jobs_[ranks_[number].job];
    const Endpoint recv = job.matching.partner_of(number - job.first_rank, node);
    if (times_of(job.first_rank + recv.rank_class, recv.node).start != NodeTimes::kNever)
      end_receive(job, recv, time);
  }

  // A recorded receive lasts at least its duration: its transfer began once both ends were ready.
  void end_receive(const Job& job, Endpoint recv, Nanoseconds arrival) {
    const Node& node = node_of(job, recv);
    const RankNumber number = job.first_rank + recv.rank_class;
    const Nanoseconds least = node.origin == DurationOrigin::kRecorded ? node.duration : 0;
    end_at(number, recv.node, std::max(arrival, times_of(number, recv.node).start + least));
  }

  // Returns the next instant.
  Nanoseconds adapt_speeds() {
    if (next_change_ <= now()) {
      for (Transfers::Task& task :
           transfers_.change_links(now(), [&](Transfers::Id id) { release_devices(id); })) {
        nodes_ = std::move(task.nodes);
        start_transfer(task.job, task.group_class, task.part);
      }
      next_change_ = transfers_.next_change();
    }
    for (const RankNumber number : with_new_loads_) {
      RankState& rank = ranks_[number];
      rank.has_new_load = false;
      rank.device.adapt(rank.collectives.size(), events_);
      const std::uint64_t load = (rank.device.is_working() ? kFullDevice : 0) +
                                 rank.collectives.size() * rank.log->graph->load_of_collective;
      const std::uint64_t before = std::exchange(rank.load, load);
      if (load == before) continue;
      for (const Transfers::Id id : rank.collectives) transfers_.change_load(id, before, load);
    }
    with_new_loads_.clear();
    next_flow_end_ = transfers_.next_end(now());
    if (!memory_users_.empty())
      next_flow_end_ = std::min(next_flow_end_, memory_links_.next_end(now()));
    const Nanoseconds next = std::min(next_flow_end_, events_.next_time());
    return next == kNoEvent ? next : std::min(next, next_change_);
  }

  std::vector<Job> jobs_;
  std::vector<RankState> ranks_;
  EventQueue events_;
  Transfers transfers_;
  LinkSharing memory_links_;
  std::vector<std::pair<RankNumber, NodeIndex>> memory_users_;  // By flow.
  Nanoseconds next_change_;
  Nanoseconds next_flow_end_ = kNoEvent;
  bool is_first_moment_ = true;
  std::vector<Event> due_;
  std::vector<RankNumber> with_news_;
  std::vector<RankNumber> with_new_loads_;
  std::vector<Endpoint> nodes_;  // Of the transfer that is being started.
};

}  // namespace

void run_on_networks(std::span<const BuiltinJob> jobs,
                     std::span<const std::unique_ptr<NetworkModel>> networks) {
  std::vector<NetworkModel*> models;
  models.reserve(networks.size());
  for (const std::unique_ptr<NetworkModel>& network : networks) models.push_back(network.get());
  std::make_unique<BuiltinEngine>(jobs, models)->run();
  for (std::size_t i = 0; i < jobs.size(); ++i) networks[i]->report(jobs[i].result);
}

}  // namespace etforge
