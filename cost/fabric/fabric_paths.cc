#include "etforge/cost/fabric/fabric_paths.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "etforge/base/cancellation.h"
#include "etforge/cost/network_paths.h"
#include "etforge/system/fabric/builders.h"

namespace etforge {

FabricPaths::FabricPaths(const System& system, Rank ranks, const Limits& limits)
    : system_(system),
      spec_(*system.fabric),
      healthy_(std::make_shared<Fabric>(build_fabric(system))),
      max_steps_(limits.max_steps),
      flows_(is_hashed(spec_.routing) ? spec_.flows : 1),
      efficiency_(dimension_of_fabric(system).efficiency),
      sent_(healthy_->npus) {
  if (ranks > healthy_->npus)
    throw Error(code::kBadShape,
                fmt::format("the fabric {} has {}, but the job has {}", spec_.name,
                            count_of(healthy_->npus, "NPU"), count_of(ranks, "rank")),
                spec_.npus > 0 ? "--set system.fabric.npus=auto makes it as large as the job" : "");
  npu_of_ = system.placement.npus_for(ranks, healthy_->npus, healthy_->machine_size,
                                      system.imperfections.seed);
  machine_speeds_.assign(healthy_->npus, 1);
  for (Rank rank = 0; rank < ranks; ++rank)
    machine_speeds_[npu_of_[rank]] = system.imperfections.link_share(rank, 0);
  move_to(0);
}

// A slow link in any dimension that the fabric replaces slows all of that NPU's links.
void FabricPaths::slow_down_npus(Fabric& fabric) const {
  std::vector<double> speeds(fabric.vertices(), 1);
  for (Rank rank = 0; rank < npu_of_.size(); ++rank) {
    for (std::size_t d = fabric.holds_machine_links ? 0 : 1; d < system_.network.size(); ++d)
      speeds[npu_of_[rank]] =
          std::min(speeds[npu_of_[rank]], system_.imperfections.link_share(rank, d));
  }
  for (Fabric::Link& link : fabric.links)
    link.bandwidth *= std::min(speeds[link.a], speeds[link.b]);
}

void FabricPaths::move_to(Nanoseconds time) {
  router_.reset();
  fabric_ = healthy_;
  if (!spec_.faults.empty() || !system_.imperfections.slow_links.empty()) {
    Fabric changed = *healthy_;
    changed.apply(spec_.faults, time);
    slow_down_npus(changed);
    fabric_ = std::make_shared<Fabric>(std::move(changed));
  }
  router_ = std::make_unique<Router>(*fabric_, spec_, system_.imperfections.seed);
}

double FabricPaths::bandwidth(Channel channel) const {
  if (channel < router_->channels()) return router_->bandwidth(channel) * efficiency_;
  const Dimension& inner = system_.network[0];
  return inner.link.bandwidth * inner.efficiency * links_of(inner) *
         machine_speeds_[(channel - router_->channels()) / 2];
}

Shape FabricPaths::shape() const {
  if (fabric_->torus.count() > 0) return fabric_->torus;
  const Rank machine = fabric_->holds_machine_links ? 1 : fabric_->machine_size;
  return {{machine, static_cast<Rank>(divide_up(fabric_->npus, machine))}};
}

std::vector<Vertex> FabricPaths::npus_of(std::span<const Rank> ranks) const {
  std::vector<Vertex> npus;
  npus.reserve(ranks.size());
  for (const Rank rank : ranks) npus.push_back(npu_of_[rank]);
  return npus;
}

// With PXN, data first crosses the sender's machine to the NPU on the receiver's rail.
Vertex FabricPaths::nic_for(Vertex sender, Vertex receiver) const {
  const Rank rails = fabric_->rails;
  const Rank machine = fabric_->machine_size;
  const Vertex relay = sender - sender % rails + receiver % rails;
  const bool relays = spec_.uses_pxn && sender / machine != receiver / machine &&
                      relay / machine == sender / machine && relay < fabric_->npus;
  return relays ? relay : sender;
}

PathLayout FabricPaths::lay_out(const std::function<void(const TrafficSink&)>& list) {
  std::vector<Vertex> all_senders;
  std::vector<Router::Sender> leaving;
  std::map<Channel, double> relayed;
  double largest = 0;
  double latency = 0;
  double pairs = 0;
  list([&](std::span<const Router::Sender> senders, Vertex receiver) {
    check_cancelled();
    leaving.clear();
    for (const Router::Sender& sender : senders) {
      if (sent_[sender.npu] == 0) all_senders.push_back(sender.npu);
      sent_[sender.npu] += sender.amount;
      largest = std::max(largest, sender.amount / flows_);
      const Vertex nic =
          leaving.emplace_back(nic_for(sender.npu, receiver), sender.amount / flows_).npu;
      if (nic == sender.npu) continue;
      if (fabric_->holds_machine_links) {
        router_->add({&sender, 1}, nic, 0);
      } else {
        relayed[machine_channel(sender.npu, false)] += sender.amount;
        relayed[machine_channel(nic, true)] += sender.amount;
      }
    }
    for (std::uint32_t flow = 0; flow < flows_; ++flow) {
      latency += router_->add(leaving, receiver, flow) * static_cast<double>(leaving.size());
      pairs += static_cast<double>(leaving.size());
    }
  });

  PathLayout layout{.loads = router_->take_loads()};
  if (all_senders.empty()) return layout;
  for (const auto& [channel, amount] : relayed)
    layout.loads.push_back({channel, static_cast<float>(amount)});
  for (const Vertex npu : all_senders)
    layout.busiest_amount = std::max(layout.busiest_amount, std::exchange(sent_[npu], 0));
  const auto unit = static_cast<float>(layout.busiest_amount);
  for (ChannelLoad& load : layout.loads) load.amount /= unit;
  layout.largest_flow = static_cast<float>(largest) / unit;
  layout.latency = std::llround(latency / pairs);
  return layout;
}

void FabricPaths::add_machine_channels(std::span<const Vertex> npus, PathLayout& layout) const {
  if (fabric_->holds_machine_links) return;
  std::vector<Vertex> sorted(npus.begin(), npus.end());
  std::ranges::sort(sorted);
  const auto are_neighbours = [&](std::size_t i, std::size_t j) {
    return j < sorted.size() &&
           sorted[i] / fabric_->machine_size == sorted[j] / fabric_->machine_size;
  };
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (are_neighbours(i, i - 1) || are_neighbours(i, i + 1))
      layout.in_machines.insert(layout.in_machines.end(), {machine_channel(sorted[i], false),
                                                           machine_channel(sorted[i], true)});
  }
}

PathLayout FabricPaths::of_group(std::span<const Rank> members, Pattern pattern) {
  // Each path of an all-to-all is laid by itself, and counts as a step.
  const Total paths = Total{members.size()} * members.size() * flows_;
  if (pattern == Pattern::kAllToAll && paths > max_steps_)
    exceed_limit(fmt::format("an all-to-all of {} has {} on the fabric",
                             count_of(members.size(), "rank"), count_of(paths, "path")),
                 "max_steps", max_steps_);
  const std::vector<Vertex> npus = npus_of(members);
  PathLayout layout =
      lay_out([&](const TrafficSink& sink) { list_traffic(pattern, npus, *fabric_, sink); });
  add_machine_channels(npus, layout);
  return layout;
}

PathLayout FabricPaths::of_uneven(std::span<const Rank> members,
                                  const std::function<double(std::size_t, std::size_t)>& size) {
  const std::vector<Vertex> npus = npus_of(members);
  PathLayout layout =
      lay_out([&](const TrafficSink& sink) { list_all_to_all(npus, *fabric_, size, sink); });
  add_machine_channels(npus, layout);
  return layout;
}

PathLayout FabricPaths::of_star(std::span<const Rank> members, std::size_t root, bool gathers) {
  const std::vector<Vertex> npus = npus_of(members);
  PathLayout layout =
      lay_out([&](const TrafficSink& sink) { list_star(npus, *fabric_, root, gathers, sink); });
  add_machine_channels(npus, layout);
  return layout;
}

PathLayout FabricPaths::of_message(Rank from, Rank to) {
  if (from == to) return {};
  const Router::Sender sender{npu_of_[from], 1};
  const Vertex receiver = npu_of_[to];
  if (!fabric_->holds_machine_links &&
      sender.npu / fabric_->machine_size == receiver / fabric_->machine_size)
    return {.in_machines = {machine_channel(sender.npu, false), machine_channel(receiver, true)}};
  return lay_out([&](const TrafficSink& sink) { sink({&sender, 1}, receiver); });
}

}  // namespace etforge
