#include "etforge/simulator_bridge/config/ns3_topology.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "etforge/system/fabric/builders.h"

namespace etforge {
namespace {

std::uint64_t megabits_of(const Link& link) {
  return static_cast<std::uint64_t>(std::clamp(std::round(link.bandwidth * 8000), 1.0, 1e12));
}

void refuse_what_ns3_lacks(const System& system, const Fabric& fabric) {
  const FabricSpec& spec = *system.fabric;
  const auto refuse = [&](std::string_view reason) {
    throw Error(code::kBadSystem, fmt::format("ns-3's files cannot hold the fabric {}, because {}",
                                              spec.name, reason));
  };
  if (fabric.torus.count() > 0) refuse("its NPUs forward traffic");
  if (!spec.joins_rails && fabric.rails > 1)
    refuse("traffic must pass through an NPU to change rails");
  if (std::ranges::any_of(spec.faults,
                          [](const FabricSpec::Fault& fault) { return fault.from > 0; }))
    refuse("its links change during the run");
  if (!fabric.holds_machine_links && system.network[0].topology != Topology::kSwitch)
    refuse("the NPUs of a machine are not on a switch");
}

// By vertex. The ranks come first, and then the NPUs that the job leaves idle.
std::vector<std::uint64_t> number_nodes(const System& system, const Fabric& fabric) {
  const Rank ranks = system.shape().num_npus();
  if (ranks > fabric.npus)
    throw Error(code::kBadShape,
                fmt::format("the fabric {} has {}, but the job has {}", system.fabric->name,
                            count_of(fabric.npus, "NPU"), count_of(ranks, "rank")));
  constexpr std::uint64_t kNone = ~std::uint64_t{0};
  std::vector<std::uint64_t> nodes(fabric.vertices(), kNone);
  std::uint64_t next = 0;
  for (const Rank npu : system.placement.npus_for(ranks, fabric.npus, fabric.machine_size,
                                                  system.imperfections.seed))
    nodes[npu] = next++;
  for (std::uint64_t& node : nodes) {
    if (node == kNone) node = next++;
  }
  return nodes;
}

// Whether a switch of the fabric is as short a way between two NPUs of a machine as their own.
bool rivals_machine_links(const Fabric& fabric) {
  std::map<std::pair<Vertex, Rank>, Vertex> npu_under;  // By switch and machine.
  return !fabric.holds_machine_links &&
         std::ranges::any_of(fabric.links, [&](const Fabric::Link& link) {
           const auto [npu, other] = std::minmax(link.a, link.b);
           return npu < fabric.npus &&
                  npu_under.try_emplace({other, npu / fabric.machine_size}, npu).first->second !=
                      npu;
         });
}

}  // namespace

Ns3Topology::Ns3Topology(const AstraConfig& config, const System& system) {
  if (system.fabric) {
    add_fabric(system);
  } else {
    add_dimensions(config);
  }
  check_ports();
}

// An outer dimension must be the longer path between NPUs that an inner one joins too. So each gets
// a switch for every rail, and one above those.
void Ns3Topology::add_dimensions(const AstraConfig& config) {
  const Shape shape = config.shape();
  hosts_ = nodes_ = shape.num_npus();
  for (std::size_t d = 0; d < shape.count(); ++d) {
    const Dimension& dimension = config.network[d];
    if (dimension.topology != Topology::kSwitch || config.other_topologies.contains(d)) {
      throw Error(code::kBadSystem,
                  fmt::format("ns-3 files can be written only for networks of "
                              "switches, but this has a dimension that is {}",
                              config.other_topologies.contains(d)
                                  ? std::string_view(config.other_topologies.at(d))
                                  : name_of(dimension.topology)));
    }
    const Rank rails = shape.stride(d);
    const Link& link = dimension.link;
    for (Rank block = 0; block < shape.num_npus(); block += shape.stride(d + 1)) {
      const std::uint64_t first_switch = nodes_;
      nodes_ += rails == 1 ? 1 : rails + 1;
      for (Rank i = 0; i < shape.stride(d + 1); ++i)
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a stride is at least 1.
        connect(block + i, first_switch + i % rails, link);
      for (Rank rail = 0; rails > 1 && rail < rails; ++rail)
        connect(first_switch + rail, nodes_ - 1, {link.bandwidth * shape.sizes[d], link.latency});
    }
  }
}

void Ns3Topology::add_fabric(const System& system) {
  Fabric fabric = build_fabric(system);
  refuse_what_ns3_lacks(system, fabric);
  fabric.apply(system.fabric->faults, 0);
  const std::vector<std::uint64_t> nodes = number_nodes(system, fabric);
  hosts_ = fabric.npus;
  nodes_ = fabric.vertices();
  // A further switch on each NPU's link keeps the traffic within a machine off the fabric.
  const bool adds_hop = rivals_machine_links(fabric);
  const Dimension& replaced = dimension_of_fabric(system);
  const double efficiency = replaced.astra_uses_efficiency ? replaced.efficiency : 1;
  for (const Fabric::Link& link : fabric.links) {
    if (link.bandwidth == 0) continue;
    const double bandwidth = link.bandwidth * efficiency;
    if (!adds_hop || std::min(link.a, link.b) >= fabric.npus) {
      connect(nodes[link.a], nodes[link.b], {bandwidth, link.latency});
      continue;
    }
    connect(nodes[link.a], nodes_, {bandwidth, link.latency / 2});
    connect(nodes_++, nodes[link.b], {bandwidth, link.latency / 2});
  }
  if (fabric.holds_machine_links || fabric.machine_size == 1) return;
  const Link machine_link{system.network[0].astra_bandwidth(), system.network[0].link.latency};
  for (Vertex npu = 0; npu < fabric.npus; ++npu)
    connect(nodes[npu], nodes_ + npu / fabric.machine_size, machine_link);
  nodes_ += divide_up(fabric.npus, fabric.machine_size);
}

// Only the last link of a pair would carry traffic, so parallel links become one.
void Ns3Topology::connect(std::uint64_t a, std::uint64_t b, const Link& link) {
  const auto [known, is_new] =
      index_of_.try_emplace({std::min(a, b), std::max(a, b)}, links_.size());
  if (is_new) {
    links_.push_back({{a, b}, link});
  } else {
    links_[known->second].second.bandwidth += link.bandwidth;
  }
}

void Ns3Topology::check_ports() const {
  constexpr std::uint64_t kMostPorts = 1024;
  std::vector<std::uint64_t> ports(nodes_);
  for (const auto& [ends, link] : links_) {
    ++ports[ends.first];
    ++ports[ends.second];
  }
  if (const std::uint64_t most = std::ranges::max(ports); most > kMostPorts)
    throw Error(
        code::kBadSystem,
        fmt::format("a switch of ns-3 has at most {} ports, but this network needs one with {}",
                    format_count(kMostPorts), format_count(most)),
        "--fabric rail-optimised is like it, and is made of small switches");
}

std::string Ns3Topology::text() const {
  std::string text = fmt::format("{} {} {}\n", nodes_, nodes_ - hosts_, links_.size());
  for (std::uint64_t node = hosts_; node < nodes_; ++node)
    text += fmt::format("{}{}", node == hosts_ ? "" : " ", node);
  text += '\n';
  for (const auto& [ends, link] : links_)
    text += fmt::format("{} {} {}Mbps {:.6f}ms 0\n", ends.first, ends.second, megabits_of(link),
                        link.latency / 1e6);
  return text;
}

std::set<std::uint64_t> Ns3Topology::rates() const {
  std::set<std::uint64_t> rates;
  for (const auto& [ends, link] : links_) rates.insert(megabits_of(link));
  return rates;
}

double Ns3Topology::largest_headroom() const {
  constexpr double kReservedForPort = 4096;
  std::vector<double> headroom(nodes_);
  for (const auto& [ends, link] : links_) {
    for (const std::uint64_t node : {ends.first, ends.second})
      headroom[node] += node < hosts_ ? 0 : 3 * link.bandwidth * link.latency + kReservedForPort;
  }
  return std::ranges::max(headroom);
}

}  // namespace etforge
