#include "etforge/simulator/builtin/transfers.h"

#include <algorithm>
#include <utility>

#include "etforge/simulator/builtin/run_log.h"

namespace etforge {

bool Transfers::ask_network(std::size_t job, std::size_t group_class,
                            std::span<const Matching::Endpoint> nodes) {
  demand_.flow.links.clear();
  demand_.delay = 0;
  return group_class == Task::kMessage ? networks_[job]->message(nodes[0], demand_)
                                       : networks_[job]->collective(group_class, nodes, demand_);
}

std::optional<Transfers::Id> Transfers::start(std::size_t job, std::size_t group_class,
                                              std::vector<Matching::Endpoint>& nodes,
                                              Nanoseconds now, double part) {
  if (!ask_network(job, group_class, nodes)) return std::nullopt;
  demand_.flow.work *= part;
  const Id id = sharing_.start(demand_.flow, now);
  if (id == tasks_.size()) tasks_.emplace_back();
  Task& task = tasks_[id];
  task.bytes_by_tier.clear();
  networks_[job]->count(demand_.flow, 1, task.bytes_by_tier);
  task.start = now;
  task.job = job;
  task.group_class = group_class;
  task.nodes.swap(nodes);
  task.latency = to_duration(demand_.latency);
  task.delay = demand_.delay * part;
  task.part = part;
  task.overloads.clear();
  return id;
}

void Transfers::change_load(Id id, std::uint64_t before, std::uint64_t after) {
  if (std::max(before, after) <= kFullDevice) return;
  Task& task = tasks_[id];
  const auto members_with = [&](std::uint64_t load) -> std::uint32_t& {
    for (auto& [known, members] : task.overloads) {
      if (known == load) return members;
    }
    std::erase_if(task.overloads, [](const auto& each) { return each.second == 0; });
    return task.overloads.emplace_back(load, 0).second;
  };
  if (before > kFullDevice) --members_with(before);
  if (after > kFullDevice) ++members_with(after);
  if (!std::exchange(task.has_new_loads, true)) with_new_loads_.push_back(id);
}

Nanoseconds Transfers::next_end(Nanoseconds now) {
  for (const Id id : with_new_loads_) {
    Task& task = tasks_[id];
    task.has_new_loads = false;
    std::uint64_t highest = 0;
    for (const auto& [load, members] : task.overloads)
      highest = std::max(highest, members > 0 ? load : 0);
    if (!task.nodes.empty()) sharing_.set_limit(id, speed_under(highest), now);
  }
  with_new_loads_.clear();
  return sharing_.next_end(now);
}

Nanoseconds Transfers::next_change() const {
  Nanoseconds next = kNoEvent;
  for (const NetworkModel* network : networks_) next = std::min(next, network->next_change());
  return next;
}

std::vector<Transfers::Task> Transfers::change_links(Nanoseconds now,
                                                     const std::function<void(Id)>& stop) {
  std::vector<Task> stopped;
  for (Id id = 0; id < tasks_.size(); ++id) {
    Task& task = tasks_[id];
    if (task.nodes.empty() || networks_[task.job]->next_change() > now) continue;
    stop(id);
    task.part *= sharing_.cancel(id, now);
    ask_network(task.job, task.group_class, task.nodes);
    networks_[task.job]->count(demand_.flow, -task.part, task.bytes_by_tier);
    networks_[task.job]->spread(task.bytes_by_tier, task.start, now);
    stopped.push_back(task);
    task.nodes.clear();
  }
  for (NetworkModel* network : networks_) {
    while (network->next_change() <= now) network->change();
  }
  return stopped;
}

}  // namespace etforge
