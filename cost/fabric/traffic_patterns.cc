#include "etforge/cost/fabric/traffic_patterns.h"

#include <algorithm>
#include <bit>
#include <map>

namespace etforge {
namespace {

using Circles = std::vector<std::vector<Vertex>>;

void send_one(const TrafficSink& sink, Vertex from, Vertex to, double amount) {
  const Router::Sender sender{from, amount};
  if (from != to && amount > 0) sink({&sender, 1}, to);
}

// The group's NPUs in each machine, with the machines in the order of their first members.
Circles by_machine(std::span<const Vertex> npus, Rank machine_size) {
  std::unordered_map<Vertex, std::size_t> places;
  Circles machines;
  for (const Vertex npu : npus) {
    const auto [place, is_new] = places.try_emplace(npu / machine_size, machines.size());
    if (is_new) machines.emplace_back();
    machines[place->second].push_back(npu);
  }
  for (std::vector<Vertex>& machine : machines) std::ranges::sort(machine);
  return machines;
}

// The parent of a place in NCCL's binary tree, whose leaves are the odd places. Place 0 is the
// root.
std::size_t parent_in_tree(std::size_t place, std::size_t places) {
  const std::size_t bit = std::size_t{1} << static_cast<unsigned>(std::countr_zero(place));
  const std::size_t above = (place ^ bit) | (bit << 1U);
  return above < places ? above : place ^ bit;
}

// Two trees each take half of the buffer up and down. The second is mirrored or shifted, so that a
// machine with children in one is a leaf in the other.
void list_trees(const Circles& machines, std::size_t nic, double amount, const TrafficSink& sink) {
  const std::size_t count = machines.size();
  for (const bool is_second : {false, true}) {
    const auto npu_at = [&](std::size_t place) {
      if (is_second) place = count % 2 == 0 ? count - 1 - place : (place + 1) % count;
      return machines[place][nic];
    };
    for (std::size_t place = 1; place < count; ++place) {
      const Vertex parent = npu_at(parent_in_tree(place, count));
      send_one(sink, npu_at(place), parent, amount / 4);
      send_one(sink, parent, npu_at(place), amount / 4);
    }
  }
}

// There is a ring or a pair of trees for each NIC that the group has in every machine. Each passes
// through all members of a machine, and leaves it by its own NIC.
void list_across_machines(Pattern pattern, std::span<const Vertex> npus, const Fabric& fabric,
                          const TrafficSink& sink) {
  const Circles machines = by_machine(npus, fabric.machine_size);
  const std::size_t nics =
      machines.size() == 1 ? 0 : std::ranges::min(machines, {}, &std::vector<Vertex>::size).size();
  const double part = 1 / static_cast<double>(std::max<std::size_t>(nics, 1));
  for (std::size_t nic = 0; nic < nics; ++nic) {
    if (pattern == Pattern::kTrees) list_trees(machines, nic, part, sink);
    for (std::size_t i = 0; pattern == Pattern::kRings && i < machines.size(); ++i)
      send_one(sink, machines[i][nic], machines[(i + 1) % machines.size()][nic], part);
  }
  if (!fabric.holds_machine_links) return;
  for (const std::vector<Vertex>& machine : machines) {
    for (std::size_t i = 0; i < machine.size(); ++i)
      send_one(sink, machine[i], machine[(i + 1) % machine.size()], i < nics ? 1 - part : 1);
  }
}

// On a torus, each line of members along a dimension is a ring in both directions, and each
// dimension takes an equal part. A group that is no grid has one ring.
void list_on_torus(std::span<const Vertex> npus, const Shape& torus, const TrafficSink& sink) {
  Circles rings;
  std::size_t dimensions = 0;
  std::size_t joined = 1;
  for (std::size_t d = 0; d < torus.count(); ++d) {
    const Axis along = torus.axis(d);
    std::map<Vertex, std::vector<Vertex>> lines;
    for (const Vertex npu : npus) lines[along.member(npu, 0)].push_back(npu);
    if (lines.size() == npus.size()) continue;
    ++dimensions;
    joined *= npus.size() / lines.size();
    for (auto& [first, line] : lines) std::ranges::sort(rings.emplace_back(std::move(line)));
  }
  if (joined != npus.size()) {
    rings = {{npus.begin(), npus.end()}};
    dimensions = 1;
  }
  const double part = 0.5 / static_cast<double>(std::max<std::size_t>(dimensions, 1));
  for (const std::vector<Vertex>& ring : rings) {
    for (std::size_t i = 0; i < ring.size(); ++i) {
      send_one(sink, ring[i], ring[(i + 1) % ring.size()], part);
      send_one(sink, ring[(i + 1) % ring.size()], ring[i], part);
    }
  }
}

// So many neighbours reach each other without the fabric.
Rank neighbours_off_fabric(const Fabric& fabric) {
  return fabric.holds_machine_links ? 1 : fabric.machine_size;
}

}  // namespace

void list_all_to_all(std::span<const Vertex> npus, const Fabric& fabric,
                     const std::function<double(std::size_t, std::size_t)>& size,
                     const TrafficSink& sink) {
  const Rank apart = neighbours_off_fabric(fabric);
  std::vector<Router::Sender> senders;
  for (std::size_t to = 0; to < npus.size(); ++to) {
    senders.clear();
    for (std::size_t from = 0; from < npus.size(); ++from) {
      if (npus[from] / apart == npus[to] / apart) continue;
      if (const double amount = size(from, to); amount > 0) senders.push_back({npus[from], amount});
    }
    if (!senders.empty()) sink(senders, npus[to]);
  }
}

void list_star(std::span<const Vertex> npus, const Fabric& fabric, std::size_t root, bool gathers,
               const TrafficSink& sink) {
  const Rank apart = neighbours_off_fabric(fabric);
  const Router::Sender from_root{npus[root], 1};
  std::vector<Router::Sender> senders;
  for (const Vertex npu : npus) {
    if (npu / apart == npus[root] / apart) continue;
    if (gathers) {
      senders.push_back({npu, 1});
    } else {
      sink({&from_root, 1}, npu);
    }
  }
  if (!senders.empty()) sink(senders, npus[root]);
}

void list_traffic(Pattern pattern, std::span<const Vertex> npus, const Fabric& fabric,
                  const TrafficSink& sink) {
  if (pattern == Pattern::kAllToAll) {
    list_all_to_all(npus, fabric, [](std::size_t, std::size_t) { return 1.0; }, sink);
  } else if (fabric.torus.count() > 0) {
    list_on_torus(npus, fabric.torus, sink);
  } else {
    list_across_machines(pattern, npus, fabric, sink);
  }
}

}  // namespace etforge
