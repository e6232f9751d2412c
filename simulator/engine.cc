#include "etforge/simulator/engine.h"

#include <algorithm>

#include "etforge/base/cancellation.h"
#include "etforge/trace/duration.h"

namespace etforge {

Engine::Engine(const Matching& matching, Rules& rules)
    : matching_(matching), rules_(rules), times_(matching_.classes()), arrived_(matching_.calls()) {
  ranks_.reserve(matching_.classes());
  for (ClassIndex rank_class = 0; rank_class < matching_.classes(); ++rank_class) {
    const Graph& graph = matching_.graph(rank_class);
    ranks_.push_back({&graph, Feeder(graph, matching_.issue_order(rank_class).children)});
    times_[rank_class].resize(graph.size());
  }
}

Timetable Engine::run(const Matching& matching, Rules& rules) {
  Engine engine(matching, rules);
  for (ClassIndex rank_class = 0; rank_class < matching.classes(); ++rank_class)
    engine.issue(rank_class);
  while (!engine.events_.empty()) {
    check_cancelled();
    const Event event = engine.events_.top();
    engine.events_.pop();
    engine.finish(event);
  }
  check_no_stall(matching, engine.times_);
  return std::move(engine.times_);
}

void Engine::finish(Event event) {
  now_ = event.time;
  RankState& rank = ranks_[event.rank_class];
  rank.feeder.finish(event.node);
  for (ExecutionResource& resource : rank.resources) {
    if (resource.holder == event.node) resource.holder = kNoNode;
  }
  issue(event.rank_class);
}

void Engine::issue(ClassIndex rank_class) {
  constexpr NodeIndex kLookAhead = 2;
  RankState& rank = ranks_[rank_class];
  while (rank.feeder.has_ready()) {
    const NodeIndex index = rank.feeder.take();
    // Prefetch this rank's next nodes. We switch between more ranks than the hardware prefetcher
    // can track.
    const NodeIndex soon = std::min(index + kLookAhead, rank.graph->size() - 1);
    __builtin_prefetch(&rank.graph->nodes[soon]);
    __builtin_prefetch(&times_[rank_class][soon]);
    if (const std::optional<ResourceKind> resource = rules_.resource_of(rank.graph->nodes[index])) {
      rank.resources[static_cast<std::size_t>(*resource)].waiting.push(index);
    } else {
      start({rank_class, index});
    }
  }
  for (ExecutionResource& resource : rank.resources) {
    if (resource.holder != kNoNode || resource.waiting.empty()) continue;
    resource.holder = resource.waiting.top();
    resource.waiting.pop();
    start({rank_class, resource.holder});
  }
}

void Engine::start(Matching::Endpoint node) {
  times_[node.rank_class][node.node].start = now_;
  const NodeType type = ranks_[node.rank_class].graph->nodes[node.node].type;
  if (rules_.start_alone(*this, node)) return;
  if (type == NodeType::kSend) {
    rules_.start_message(*this, node);
  } else if (type == NodeType::kRecv) {
    const Matching::Endpoint send = matching_.partner_of(node.rank_class, node.node);
    const Nanoseconds arrival = times_[send.rank_class][send.node].end;
    if (arrival != NodeTimes::kNever) end_at(node, std::max(arrival, now_));
  } else {
    const Matching::Call call = matching_.call_of(node.rank_class, node.node);
    if (++arrived_[call.number()] == call.group_class.members.size())
      rules_.start_call(*this, call);
  }
}

void Engine::end_at(Matching::Endpoint node, Nanoseconds time) {
  check_simulated_time(time);
  NodeTimes& times = times_[node.rank_class][node.node];
  if (times.end != NodeTimes::kNever) return;  // A receive whose end is already scheduled.
  times.end = time;
  events_.push({time, now_, node.node, node.rank_class});
  if (ranks_[node.rank_class].graph->nodes[node.node].type != NodeType::kSend) return;
  const Matching::Endpoint recv = matching_.partner_of(node.rank_class, node.node);
  if (start_of(recv) != NodeTimes::kNever) end_at(recv, time);
}

}  // namespace etforge
