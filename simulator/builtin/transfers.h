#pragma once

#include <functional>
#include <span>
#include <vector>

#include "etforge/simulator/builtin/event_queue.h"
#include "etforge/simulator/network/network_model.h"

namespace etforge {

// The collectives and messages of all jobs that are on their way. A collective runs at the speed
// that the most overloaded of its members' devices allows.
class Transfers {
 public:
  using Id = LinkSharing::FlowId;
  // Nodes that end together, some time after their flow.
  struct Task {
    static constexpr std::size_t kMessage = SIZE_MAX;
    bool is_collective() const { return group_class != kMessage; }

    std::size_t job = 0;
    std::size_t group_class = kMessage;
    std::vector<Matching::Endpoint> nodes;  // Empty once it has ended.
    Nanoseconds start = 0;
    Nanoseconds latency = 0;
    std::vector<double> bytes_by_tier;  // Of a fabric.
    double delay = 0;                   // What it loses by sharing links.
    double part = 1;  // Of the transfer, that its flow has. It is less after a change of paths.
    // The loads of those members' devices that are overloaded, and how many have each.
    std::vector<std::pair<std::uint64_t, std::uint32_t>> overloads;
    bool has_new_loads = false;
  };

  explicit Transfers(std::vector<NetworkModel*> networks) : networks_(std::move(networks)) {}

  // Takes the nodes, and leaves other memory in their place. Empty if nothing crosses a link.
  std::optional<Id> start(std::size_t job, std::size_t group_class,
                          std::vector<Matching::Endpoint>& nodes, Nanoseconds now, double part = 1);
  const Task& operator[](Id id) const { return tasks_[id]; }
  // Says that the load on a member's device has changed. Before its start, it counts as 0.
  void change_load(Id id, std::uint64_t before, std::uint64_t after);

  Nanoseconds next_end(Nanoseconds now);
  // Calls end(id) for each transfer whose flow ends at `now`.
  template <typename End>
  void end_due(Nanoseconds now, End end) {
    while (const std::optional<Id> id = sharing_.take_ended(now)) {
      tasks_[*id].delay += sharing_.delay_of(*id);
      networks_[tasks_[*id].job]->spread(tasks_[*id].bytes_by_tier, tasks_[*id].start, now);
      end(*id);
      tasks_[*id].nodes.clear();
    }
  }

  // When links next fail or slow down.
  Nanoseconds next_change() const;
  // Stops each transfer of the jobs whose links are due to change, calls stop(id) for it, and
  // changes the links. Returns the tasks, whose `part` is what they have left to send.
  std::vector<Task> change_links(Nanoseconds now, const std::function<void(Id)>& stop);

 private:
  bool ask_network(std::size_t job, std::size_t group_class,
                   std::span<const Matching::Endpoint> nodes);

  std::vector<NetworkModel*> networks_;  // By job.
  LinkSharing sharing_;
  std::vector<Task> tasks_;  // By flow.
  std::vector<Id> with_new_loads_;
  TransferDemand demand_;
};

}  // namespace etforge
