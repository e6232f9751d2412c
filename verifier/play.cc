#include "etforge/verifier/play.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "etforge/base/parallel.h"

namespace etforge {
namespace {

constexpr std::size_t kComputeSlot = 0;
constexpr std::size_t kCommunicationSlot = 1;
constexpr NodeIndex kLookAhead = 4;

}  // namespace

Nanoseconds Play::Slot::next_grant() const {
  if (holder != kNoNode || (due.empty() && upcoming.empty())) return kNever;
  return due.empty() ? std::max(free_at, upcoming.top().first) : free_at;
}

Play::Slot* Play::RankState::slot_for(const Node& node) {
  Slot& slot = slots[node.type == NodeType::kCompute ? kComputeSlot : kCommunicationSlot];
  const bool takes_it = node.is_device_compute() || takes_communication_slot(node);
  return takes_it && slot.is_contended ? &slot : nullptr;
}

Play::Play(const Matching& matching, PlayRules rules)
    : matching_(matching), rules_(std::move(rules)), calls_(matching.calls()) {
  ranks_.reserve(matching.classes());
  for (ClassIndex owner = 0; owner < matching.classes(); ++owner) {
    const Outline& outline = matching.outline(owner);
    ranks_.push_back({&outline.skeleton(), Feeder(outline.skeleton(), outline.children)});
    runnable_.push_back(matching.classes() - 1 - owner);
  }
  parallel_for(ranks_.size(), [&](std::size_t owner) {
    ranks_[owner].times.resize(ranks_[owner].graph->size());
    mark_contended_slots(owner);
  });

  while (!runnable_.empty() || !claims_.empty()) {
    if (runnable_.empty()) {
      // Whatever is still unknown follows from a later grant, so the earliest claim is safe.
      const auto [time, owner, which] = claims_.top();
      claims_.pop();
      grant(time, owner, which);
    } else {
      const ClassIndex owner = runnable_.back();
      runnable_.pop_back();
      advance(owner);
    }
  }
}

void Play::mark_contended_slots(ClassIndex owner) {
  const Outline& outline = matching_.outline(owner);
  std::array<Slot, 2>& slots = ranks_[owner].slots;
  slots[kComputeSlot].is_contended = rules_.compute_slot && !outline.is_serial(SlotKind::kCompute);
  slots[kCommunicationSlot].is_contended =
      rules_.communication_slot && !outline.is_serial(SlotKind::kCommunication);
}

bool Play::is_done() const {
  return std::ranges::all_of(ranks_, [](const RankState& rank) { return rank.feeder.is_done(); });
}

NodeIndex Play::slot_holder(ClassIndex owner, NodeIndex node) const {
  const RankState& rank = ranks_[owner];
  return rank.slots[rank.graph->nodes[node].is_device_compute() ? kComputeSlot : kCommunicationSlot]
      .holder;
}

void Play::advance(ClassIndex owner) {
  RankState& rank = ranks_[owner];
  rank.is_queued = true;
  while (rank.feeder.has_ready()) {
    const NodeIndex index = rank.feeder.take();
    // The ranks take turns, which are more streams than the processor foresees.
    __builtin_prefetch(&rank.graph->nodes[std::min(index + kLookAhead, rank.graph->size() - 1)]);
    Nanoseconds ready = 0;
    for (const Dependency edge : rank.graph->parents(index))
      ready = std::max(ready, rank.times[edge.parent()].end);
    if (Slot* slot = rank.slot_for(rank.graph->nodes[index])) {
      slot->upcoming.emplace(ready, index);
      if (slot->due.empty() && slot->upcoming.top().second == index) claim(owner, *slot);
    } else {
      begin(owner, index, ready);
    }
  }
  rank.is_queued = false;
}

void Play::claim(ClassIndex owner, const Slot& slot) {
  const Nanoseconds time = slot.next_grant();
  if (time != kNever) claims_.emplace(time, owner, &slot - ranks_[owner].slots.data());
}

void Play::grant(Nanoseconds time, ClassIndex owner, std::size_t which) {
  Slot& slot = ranks_[owner].slots[which];
  if (slot.next_grant() != time) return;  // An earlier claim overtook this one.
  for (; !slot.upcoming.empty() && slot.upcoming.top().first <= time; slot.upcoming.pop()) {
    slot.due.push(slot.upcoming.top().second);
  }
  slot.holder = slot.due.top();
  slot.due.pop();
  begin(owner, slot.holder, time);
}

void Play::begin(ClassIndex owner, NodeIndex index, Nanoseconds time) {
  ranks_[owner].times[index].start = time;
  const Node& node = ranks_[owner].graph->nodes[index];
  if (node.is_collective()) {
    const Matching::Call call = matching_.call_of(owner, index);
    CallState& state = calls_[call.number()];
    state.latest = std::max(state.latest, time);
    if (++state.arrived < call.team.members.size()) return;
    for (const auto& member : call.team.members)
      run_from(member.owner, member.calls[call.sequence], state.latest);
  } else if (node.is_message()) {
    const bool sends = node.type == NodeType::kSend;
    if (sends && rules_.buffered_sends) run_from(owner, index, time);
    const Matching::Endpoint self{owner, index};
    const Matching::Endpoint partner = matching_.partner_of(owner, index);
    if (start(partner.owner, partner.node) != kNever)
      deliver(sends ? self : partner, sends ? partner : self);
  } else {
    run_from(owner, index, time);
  }
}

void Play::deliver(Matching::Endpoint send, Matching::Endpoint recv) {
  const Nanoseconds posted = start(recv.owner, recv.node);
  if (!rules_.buffered_sends)
    run_from(send.owner, send.node, std::max(posted, start(send.owner, send.node)));
  finish(recv.owner, recv.node, std::max(posted + 1, end(send.owner, send.node)));
}

void Play::run_from(ClassIndex owner, NodeIndex index, Nanoseconds time) {
  const Nanoseconds cost =
      rules_.cost ? rules_.cost(owner, matching_.graph(owner).nodes[index]) : 1;
  // Past a century, only the order of events is kept.
  constexpr Nanoseconds kLatest = std::numeric_limits<Nanoseconds>::max() / 2;
  finish(owner, index, time + std::max<Nanoseconds>(1, std::min(cost, kLatest - time)));
}

void Play::finish(ClassIndex owner, NodeIndex index, Nanoseconds time) {
  RankState& rank = ranks_[owner];
  rank.times[index].end = time;
  rank.feeder.finish(index);
  if (Slot* slot = rank.slot_for(rank.graph->nodes[index])) {
    slot->holder = kNoNode;
    slot->free_at = time;
    claim(owner, *slot);
  }
  if (!std::exchange(rank.is_queued, true)) runnable_.push_back(owner);
}

}  // namespace etforge
