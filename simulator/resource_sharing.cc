#include "etforge/simulator/resource_sharing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "etforge/trace/duration.h"

namespace etforge {

void ResourceSharing::note_change(std::size_t resource) {
  if (!std::exchange(resources_[resource].has_changed, true)) changed_.push_back(resource);
}

ResourceSharing::FlowId ResourceSharing::start(double work, std::span<const Use> uses) {
  if (unused_.empty()) {
    unused_.push_back(flows_.size());
    flows_.emplace_back();
  }
  const FlowId id = unused_.back();
  unused_.pop_back();
  Flow& flow = flows_[id];
  flow.work = work;
  flow.uses.clear();
  for (const Use& use : uses) {
    const auto load = static_cast<std::uint64_t>(use.share * kFull);
    flow.uses.emplace_back(use.resource, load);
    resources_[use.resource].load += load;
    resources_[use.resource].flows.push_back(id);
    note_change(use.resource);
  }
  return id;
}

void ResourceSharing::reschedule(FlowId id, Nanoseconds now) {
  Flow& flow = flows_[id];
  std::uint64_t load = kFull;
  for (const auto& [resource, own] : flow.uses) load = std::max(load, resources_[resource].load);
  if (load == flow.load) return;
  if (flow.load != 0)
    flow.work -= static_cast<double>(now - flow.since) * kFull / static_cast<double>(flow.load);
  flow.since = now;
  flow.load = load;
  flow.end = now + to_duration(std::max(flow.work * static_cast<double>(load) / kFull, 1.0));
  ends_.emplace(flow.end, id, ++flow.version);
}

void ResourceSharing::drop_stale_ends() {
  // Each change reschedules all flows on a resource, so rebuild the heap if it is mostly stale.
  if (ends_.size() > 2 * flows_.size()) {
    std::vector<decltype(ends_)::value_type> current;
    for (FlowId id = 0; id < flows_.size(); ++id) {
      if (flows_[id].load != 0) current.emplace_back(flows_[id].end, id, flows_[id].version);
    }
    ends_ = decltype(ends_)({}, std::move(current));
  }
  while (!ends_.empty() && std::get<2>(ends_.top()) != flows_[std::get<1>(ends_.top())].version)
    ends_.pop();
}

Nanoseconds ResourceSharing::next_end(Nanoseconds now) {
  for (const std::size_t resource : changed_) {
    resources_[resource].has_changed = false;
    for (const FlowId id : resources_[resource].flows) reschedule(id, now);
  }
  changed_.clear();
  drop_stale_ends();
  return ends_.empty() ? Rules::kNoEvent : std::get<0>(ends_.top());
}

std::optional<ResourceSharing::FlowId> ResourceSharing::take_ended(Nanoseconds now) {
  drop_stale_ends();
  if (ends_.empty() || std::get<0>(ends_.top()) != now) return std::nullopt;
  const FlowId id = std::get<1>(ends_.top());
  ++flows_[id].version;
  flows_[id].load = 0;
  for (const auto& [resource, load] : flows_[id].uses) {
    resources_[resource].load -= load;
    std::erase(resources_[resource].flows, id);
    note_change(resource);
  }
  unused_.push_back(id);
  return id;
}

}  // namespace etforge
