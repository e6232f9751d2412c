#pragma once

#include <memory>
#include <vector>

#include "etforge/base/limits.h"
#include "etforge/cost/fabric/traffic_patterns.h"
#include "etforge/system/system.h"

namespace etforge {

// Which channels a transfer uses, whatever its size.
struct PathLayout {
  // For each byte that the busiest NPU sends over the fabric.
  std::vector<ChannelLoad> loads;
  // The channels in and out of each member, if the transfer also runs within machines.
  std::vector<Channel> in_machines;
  float largest_flow = 1;     // Between two NPUs, in the unit of `loads`.
  Nanoseconds latency = 0;    // The mean of its paths.
  double busiest_amount = 0;  // In the unit in which the traffic was given.
};

// Lays the transfers of a job's ranks over its system's fabric. After the router's channels come
// two for each NPU, out and in, for its link within a machine. The functions throw Error.
class FabricPaths {
 public:
  // `system` must outlive this. The fabric starts with the faults of time 0.
  FabricPaths(const System& system, Rank ranks, const Limits& limits);

  // Applies the faults up to `time`. That numbers the channels afresh.
  void move_to(Nanoseconds time);

  const Fabric& fabric() const { return *fabric_; }
  const std::shared_ptr<const Fabric>& healthy_fabric() const { return healthy_; }
  const Router& router() const { return *router_; }
  Channel channels() const { return router_->channels() + 2 * fabric_->npus; }
  // What large transfers reach.
  double bandwidth(Channel channel) const;
  // The torus, or else the machines and their NPUs as far as the fabric leaves those to the system.
  Shape shape() const;
  std::vector<Vertex> npus_of(std::span<const Rank> ranks) const;

  PathLayout of_group(std::span<const Rank> members, Pattern pattern);
  // Member i sends size(i, j) to member j.
  PathLayout of_uneven(std::span<const Rank> members,
                       const std::function<double(std::size_t, std::size_t)>& size);
  // A gather to the member `root`, or a scatter from it, of one unit for each member.
  PathLayout of_star(std::span<const Rank> members, std::size_t root, bool gathers);
  PathLayout of_message(Rank from, Rank to);

 private:
  Channel machine_channel(Vertex npu, bool is_incoming) const {
    return router_->channels() + 2 * npu + (is_incoming ? 1 : 0);
  }
  Vertex nic_for(Vertex sender, Vertex receiver) const;
  void slow_down_npus(Fabric& fabric) const;
  // `list` gives the traffic to its argument.
  PathLayout lay_out(const std::function<void(const TrafficSink&)>& list);
  void add_machine_channels(std::span<const Vertex> npus, PathLayout& layout) const;

  const System& system_;
  const FabricSpec& spec_;
  std::shared_ptr<const Fabric> healthy_;
  std::shared_ptr<const Fabric> fabric_;
  std::unique_ptr<Router> router_;
  std::vector<Vertex> npu_of_;          // By rank.
  std::vector<double> machine_speeds_;  // By NPU: the share that a slow link in its machine leaves.
  std::uint64_t max_steps_;
  std::uint32_t flows_;
  double efficiency_;
  std::vector<double> sent_;  // By NPU, while a layout is made.
};

}  // namespace etforge
