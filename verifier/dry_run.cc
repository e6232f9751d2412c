#include "etforge/verifier/dry_run.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "etforge/base/cancellation.h"
#include "etforge/base/parallel.h"

namespace etforge {
namespace {

constexpr std::size_t kComputeResource = 0;
constexpr std::size_t kCommunicationResource = 1;
constexpr NodeIndex kLookAhead = 4;

}  // namespace

Nanoseconds DryRun::ExecutionResource::next_grant() const {
  if (holder != kNoNode || (due.empty() && upcoming.empty())) return kNever;
  return due.empty() ? std::max(free_at, upcoming.top().first) : free_at;
}

DryRun::ExecutionResource* DryRun::RankState::resource_for(const Node& node) {
  ExecutionResource& resource =
      resources[node.type == NodeType::kCompute ? kComputeResource : kCommunicationResource];
  const bool takes_it = node.is_device_compute() || takes_communication_resource(node);
  return takes_it && resource.is_contended ? &resource : nullptr;
}

DryRun::DryRun(const Matching& matching, DryRunRules rules)
    : matching_(matching), rules_(std::move(rules)), calls_(matching.calls()) {
  ranks_.reserve(matching.classes());
  for (ClassIndex rank_class = 0; rank_class < matching.classes(); ++rank_class) {
    const IssueOrder& issue_order = matching.issue_order(rank_class);
    ranks_.push_back(
        {&issue_order.structure(), Feeder(issue_order.structure(), issue_order.children)});
    runnable_.push_back(matching.classes() - 1 - rank_class);
  }
  parallel_for(ranks_.size(), [&](std::size_t rank_class) {
    ranks_[rank_class].times.resize(ranks_[rank_class].graph->size());
    mark_contended_resources(rank_class);
  });

  while (!runnable_.empty() || !claims_.empty()) {
    check_cancelled();
    if (runnable_.empty()) {
      // No rank can advance, so future claims all follow a grant. The earliest is safe to grant.
      const auto [time, rank_class, which] = claims_.top();
      claims_.pop();
      grant(time, rank_class, which);
    } else {
      const ClassIndex rank_class = runnable_.back();
      runnable_.pop_back();
      advance(rank_class);
    }
  }
}

void DryRun::mark_contended_resources(ClassIndex rank_class) {
  const IssueOrder& issue_order = matching_.issue_order(rank_class);
  std::array<ExecutionResource, 2>& resources = ranks_[rank_class].resources;
  resources[kComputeResource].is_contended =
      rules_.compute_resource && !issue_order.is_serial(ResourceKind::kCompute);
  resources[kCommunicationResource].is_contended =
      rules_.communication_resource && !issue_order.is_serial(ResourceKind::kCommunication);
}

bool DryRun::is_done() const {
  return std::ranges::all_of(ranks_, [](const RankState& rank) { return rank.feeder.is_done(); });
}

NodeIndex DryRun::resource_holder(ClassIndex rank_class, NodeIndex node) const {
  const RankState& rank = ranks_[rank_class];
  return rank
      .resources[rank.graph->nodes[node].is_device_compute() ? kComputeResource
                                                             : kCommunicationResource]
      .holder;
}

void DryRun::advance(ClassIndex rank_class) {
  RankState& rank = ranks_[rank_class];
  rank.is_queued = true;
  while (rank.feeder.has_ready()) {
    const NodeIndex index = rank.feeder.take();
    // Prefetch this rank's next nodes. The hardware prefetcher cannot track this many ranks.
    __builtin_prefetch(&rank.graph->nodes[std::min(index + kLookAhead, rank.graph->size() - 1)]);
    Nanoseconds ready = 0;
    for (const Dependency edge : rank.graph->parents(index))
      ready = std::max(ready, rank.times[edge.parent()].end);
    if (ExecutionResource* resource = rank.resource_for(rank.graph->nodes[index])) {
      resource->upcoming.emplace(ready, index);
      if (resource->due.empty() && resource->upcoming.top().second == index)
        claim(rank_class, *resource);
    } else {
      begin(rank_class, index, ready);
    }
  }
  rank.is_queued = false;
}

void DryRun::claim(ClassIndex rank_class, const ExecutionResource& resource) {
  const Nanoseconds time = resource.next_grant();
  if (time != kNever)
    claims_.emplace(time, rank_class, &resource - ranks_[rank_class].resources.data());
}

void DryRun::grant(Nanoseconds time, ClassIndex rank_class, std::size_t which) {
  ExecutionResource& resource = ranks_[rank_class].resources[which];
  if (resource.next_grant() != time) return;  // An earlier claim overtook this one.
  for (; !resource.upcoming.empty() && resource.upcoming.top().first <= time;
       resource.upcoming.pop()) {
    resource.due.push(resource.upcoming.top().second);
  }
  resource.holder = resource.due.top();
  resource.due.pop();
  begin(rank_class, resource.holder, time);
}

void DryRun::begin(ClassIndex rank_class, NodeIndex index, Nanoseconds time) {
  ranks_[rank_class].times[index].start = time;
  const Node& node = ranks_[rank_class].graph->nodes[index];
  if (node.is_collective()) {
    const Matching::Call call = matching_.call_of(rank_class, index);
    CallState& state = calls_[call.number()];
    state.latest = std::max(state.latest, time);
    if (++state.arrived < call.group_class.members.size()) return;
    for (const auto& member : call.group_class.members)
      run_from(member.rank_class, member.calls[call.sequence], state.latest);
  } else if (node.is_message()) {
    const bool sends = node.type == NodeType::kSend;
    if (sends && rules_.buffered_sends) run_from(rank_class, index, time);
    const Matching::Endpoint self{rank_class, index};
    const Matching::Endpoint partner = matching_.partner_of(rank_class, index);
    if (start(partner.rank_class, partner.node) != kNever)
      deliver(sends ? self : partner, sends ? partner : self);
  } else {
    run_from(rank_class, index, time);
  }
}

void DryRun::deliver(Matching::Endpoint send, Matching::Endpoint recv) {
  const Nanoseconds posted = start(recv.rank_class, recv.node);
  if (!rules_.buffered_sends)
    run_from(send.rank_class, send.node, std::max(posted, start(send.rank_class, send.node)));
  finish(recv.rank_class, recv.node, std::max(posted + 1, end(send.rank_class, send.node)));
}

void DryRun::run_from(ClassIndex rank_class, NodeIndex index, Nanoseconds time) {
  const Nanoseconds cost =
      rules_.cost ? rules_.cost(rank_class, matching_.graph(rank_class).nodes[index]) : 1;
  // Cap durations to avoid overflow. Beyond a century, only the order of events is kept.
  constexpr Nanoseconds kLatest = std::numeric_limits<Nanoseconds>::max() / 2;
  finish(rank_class, index, time + std::max<Nanoseconds>(1, std::min(cost, kLatest - time)));
}

void DryRun::finish(ClassIndex rank_class, NodeIndex index, Nanoseconds time) {
  RankState& rank = ranks_[rank_class];
  rank.times[index].end = time;
  rank.feeder.finish(index);
  if (ExecutionResource* resource = rank.resource_for(rank.graph->nodes[index])) {
    resource->holder = kNoNode;
    resource->free_at = time;
    claim(rank_class, *resource);
  }
  if (!std::exchange(rank.is_queued, true)) runnable_.push_back(rank_class);
}

}  // namespace etforge
