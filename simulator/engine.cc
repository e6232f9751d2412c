#include "etforge/simulator/engine.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace etforge {

Engine::Engine(const Matching& matching, Rules& rules)
    : matching_(matching), rules_(rules), times_(matching.classes()), arrived_(matching.calls()) {
  ranks_.reserve(matching.classes());
  for (ClassIndex owner = 0; owner < matching.classes(); ++owner) {
    const Graph& graph = matching.graph(owner);
    ranks_.push_back({&graph, Feeder(graph, matching.outline(owner).children)});
    times_[owner].resize(graph.size());
  }
}

Timetable Engine::run(const Matching& matching, Rules& rules) {
  Engine engine(matching, rules);
  for (ClassIndex owner = 0; owner < matching.classes(); ++owner) engine.issue(owner);
  while (true) {
    while (!engine.events_.empty() && engine.events_.top().time == engine.now_) engine.run_moment();
    const Nanoseconds own = rules.next_event(engine.now_);
    engine.now_ = engine.events_.empty() ? own : std::min(own, engine.events_.top().time);
    if (engine.now_ == Rules::kNoEvent) break;
    if (engine.now_ == own) rules.advance(engine);
  }
  engine.check_done();
  return std::move(engine.times_);
}

void Engine::run_moment() {
  const bool is_eager = rules_.fills_slots_eagerly();
  while (!events_.empty() && events_.top().time == now_) {
    const Event event = events_.top();
    events_.pop();
    RankState& rank = ranks_[event.owner];
    rank.feeder.finish(event.node);
    for (Slot& slot : rank.slots) {
      if (slot.holder == event.node) slot.holder = kNoNode;
    }
    if (is_eager) {
      issue(event.owner);
    } else if (!std::exchange(rank.has_news, true)) {
      with_news_.push_back(event.owner);
    }
  }
  for (const ClassIndex owner : with_news_) issue(owner);
  with_news_.clear();
}

void Engine::issue(ClassIndex owner) {
  constexpr NodeIndex kLookAhead = 2;
  RankState& rank = ranks_[owner];
  rank.has_news = false;
  while (rank.feeder.has_ready()) {
    const NodeIndex index = rank.feeder.take();
    // The ranks take turns, which are more streams than the processor foresees.
    const NodeIndex soon = std::min(index + kLookAhead, rank.graph->size() - 1);
    __builtin_prefetch(&rank.graph->nodes[soon]);
    __builtin_prefetch(&times_[owner][soon]);
    if (const std::optional<SlotKind> slot = rules_.slot_of(rank.graph->nodes[index])) {
      rank.slots[static_cast<std::size_t>(*slot)].waiting.push(index);
    } else {
      start({owner, index});
    }
  }
  for (Slot& slot : rank.slots) {
    if (slot.holder != kNoNode || slot.waiting.empty()) continue;
    slot.holder = slot.waiting.top();
    slot.waiting.pop();
    start({owner, slot.holder});
  }
}

void Engine::start(Matching::Endpoint node) {
  times_[node.owner][node.node].start = now_;
  const NodeType type = ranks_[node.owner].graph->nodes[node.node].type;
  if (rules_.start_alone(*this, node)) return;
  if (type == NodeType::kSend) {
    rules_.start_message(*this, node);
  } else if (type == NodeType::kRecv) {
    const Matching::Endpoint send = matching_.partner_of(node.owner, node.node);
    const Nanoseconds arrival = times_[send.owner][send.node].end;
    if (arrival != NodeTimes::kNever) end_receive(node, arrival);
  } else {
    const Matching::Call call = matching_.call_of(node.owner, node.node);
    if (++arrived_[call.number()] == call.team.members.size()) rules_.start_call(*this, call);
  }
}

void Engine::end_at(Matching::Endpoint node, Nanoseconds time) {
  constexpr Nanoseconds kCentury = 365 * kLongestDuration;
  if (time > kCentury) throw Error(code::kLimit, "the simulated time passes a century");
  NodeTimes& times = times_[node.owner][node.node];
  if (times.end != NodeTimes::kNever) return;  // A receive that has a time of its own.
  times.end = time;
  events_.push({time, now_, node.node, node.owner});
  if (ranks_[node.owner].graph->nodes[node.node].type != NodeType::kSend) return;
  const Matching::Endpoint recv = matching_.partner_of(node.owner, node.node);
  if (start_of(recv) != NodeTimes::kNever) end_receive(recv, time);
}

// A recorded transfer began only once both ends were there.
void Engine::end_receive(Matching::Endpoint recv, Nanoseconds arrival) {
  const Node& node = ranks_[recv.owner].graph->nodes[recv.node];
  const Nanoseconds least =
      rules_.keeps_recorded_transfers() && node.origin == DurationOrigin::kRecorded ? node.duration
                                                                                    : 0;
  end_at(recv, std::max(arrival, start_of(recv) + least));
}

// The verifier has ruled out every deadlock but one that this very timing brings about.
void Engine::check_done() const {
  for (ClassIndex owner = 0; owner < matching_.classes(); ++owner) {
    const auto stuck = std::ranges::find_if(times_[owner], [](const NodeTimes& times) {
      return times.start != NodeTimes::kNever && times.end == NodeTimes::kNever;
    });
    if (stuck == times_[owner].end()) continue;
    throw Error(code::kAstraSlotDeadlock,
                fmt::format("the ranks take their collectives and sends in different orders, and "
                            "rank {} waits for ever at {}",
                            matching_.first_rank(owner),
                            describe_node(matching_.graph(owner), stuck - times_[owner].begin())),
                "`etforge generate` puts them in one order");
  }
}

}  // namespace etforge
