// A fabric has a tree for each site and plane, and for each rail if the rails are not joined.
#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "etforge/system/fabric/builders.h"

namespace etforge {
namespace {

// The links by which one switch reaches the level above.
struct Uplinks {
  // Their number is whole, so their bandwidth is adjusted to keep the total exact.
  Uplinks(double total, double usual)
      : count(static_cast<std::uint64_t>(std::clamp(std::round(total / usual), 1.0, 1e6))),
        bandwidth(total / static_cast<double>(count)) {}

  // The fewest switches with `ports` ports among which `senders` can each divide these evenly.
  std::uint64_t switches_for(std::uint64_t senders, std::uint64_t ports) const {
    std::uint64_t switches = 1;
    while (switches < count && (count % switches != 0 || senders * (count / switches) > ports))
      ++switches;
    return switches;
  }

  std::uint64_t count;
  double bandwidth;
};

class FatTreeBuilder {
 public:
  FatTreeBuilder(const FabricSpec& spec, Link access, Fabric& fabric)
      : spec_(spec),
        fabric_(fabric),
        access_{access.bandwidth / spec.planes, access.latency},
        uplink_bandwidth_(spec.uplink_bandwidth > 0 ? spec.uplink_bandwidth : access_.bandwidth),
        per_leaf_(spec.npus_per_switch > 0 ? spec.npus_per_switch : std::max(spec.ports / 2, 1U)),
        of_leaf_(per_leaf_ * access_.bandwidth / spec.oversubscription, uplink_bandwidth_) {}

  void build() {
    if (fabric_.npus % (spec_.sites * fabric_.machine_size) != 0 && spec_.sites > 1)
      throw Error(code::kBadShape,
                  fmt::format("{} in machines of {} do not divide evenly among {} sites",
                              count_of(fabric_.npus, "NPU"), fabric_.machine_size, spec_.sites));
    const Rank per_site = fabric_.npus / spec_.sites;
    std::vector<Vertex> gateways;
    for (Rank site = 0; site < spec_.sites; ++site) {
      tops_.clear();
      for (Rank plane = 0; plane < spec_.planes; ++plane) build_plane(site * per_site, per_site);
      if (spec_.sites > 1) gateways.push_back(add_gateway(per_site));
    }
    for (std::size_t a = 0; a < gateways.size(); ++a) {
      for (std::size_t b = a + 1; b < gateways.size(); ++b)
        fabric_.join({gateways[a], gateways[b], spec_.site_bandwidth, spec_.site_latency},
                     "site-site");
    }
  }

 private:
  // A unit has one leaf for each rail, which serves the NPUs with that place in their machines.
  void build_plane(Vertex first_npu, Rank npus) {
    const Rank rails = std::min(spec_.rails, npus);
    const std::uint64_t unit = std::uint64_t{per_leaf_} * rails;
    const std::uint64_t count = divide_up(npus, unit) * rails;
    const Vertex first = fabric_.add_switches("leaf", count);
    for (Rank i = 0; i < npus; ++i) {
      const auto leaf = static_cast<Vertex>(first + i / unit * rails + i % rails);
      fabric_.join({first_npu + i, leaf, access_.bandwidth, access_.latency}, "npu-leaf");
    }
    const Rank trees = spec_.joins_rails ? 1 : rails;
    for (Rank tree = 0; tree < trees; ++tree) {
      std::vector<Vertex> leaves;
      for (Vertex i = tree; i < count; i += trees) leaves.push_back(first + i);
      build_tree(leaves);
    }
  }

  void build_tree(const std::vector<Vertex>& leaves) {
    const Rank most_in_two_levels = spec_.leaves_per_pod > 0 ? spec_.leaves_per_pod : spec_.ports;
    const Rank fewest_levels = leaves.size() <= most_in_two_levels ? 2 : 3;
    const Rank levels = spec_.levels > 0 ? spec_.levels : fewest_levels;
    if (levels == 1 && leaves.size() > 1)
      throw Error(code::kBadSystem, fmt::format("one level cannot join {} leaves", leaves.size()),
                  "raise `levels` or `npus_per_switch`");
    if (leaves.size() == 1) {
      tops_.push_back(leaves[0]);
    } else if (levels == 2) {
      add_tops(add_level("spine", "leaf-spine", leaves, of_leaf_,
                         of_leaf_.switches_for(leaves.size(), spec_.ports)));
    } else {
      build_pods(leaves);
    }
  }

  // The spines with the same place in their pods share a group of cores.
  void build_pods(std::span<const Vertex> leaves) {
    const std::size_t per_pod =
        spec_.leaves_per_pod > 0 ? spec_.leaves_per_pod : std::max(spec_.ports / 2, 1U);
    const std::uint64_t spines = of_leaf_.switches_for(per_pod, spec_.ports / 2);
    std::vector<std::vector<Vertex>> by_place(spines);
    for (std::size_t first = 0; first < leaves.size(); first += per_pod) {
      const std::vector<Vertex> added = add_level(
          "spine", "leaf-spine", leaves.subspan(first, std::min(per_pod, leaves.size() - first)),
          of_leaf_, spines);
      for (std::size_t place = 0; place < spines; ++place) by_place[place].push_back(added[place]);
    }
    const double below = static_cast<double>(per_pod * of_leaf_.count) /
                         static_cast<double>(spines) * of_leaf_.bandwidth;
    const Uplinks of_spine(below / spec_.pod_oversubscription, uplink_bandwidth_);
    for (const std::vector<Vertex>& alike : by_place)
      add_tops(add_level("core", "spine-core", alike, of_spine,
                         of_spine.switches_for(alike.size(), spec_.ports)));
  }

  // Adds switches, and joins each of them to each of `lower`.
  std::vector<Vertex> add_level(std::string_view kind, std::string_view tier,
                                std::span<const Vertex> lower, const Uplinks& uplinks,
                                std::uint64_t count) {
    const Vertex first = fabric_.add_switches(kind, count);
    std::vector<Vertex> added(count);
    for (Vertex i = 0; i < count; ++i) added[i] = first + i;
    for (const Vertex a : lower) {
      for (Vertex i = 0; i < count; ++i)
        fabric_.join({a, added[i], uplinks.bandwidth, spec_.latency}, tier, uplinks.count / count);
    }
    return added;
  }

  void add_tops(const std::vector<Vertex>& switches) {
    tops_.insert(tops_.end(), switches.begin(), switches.end());
  }

  // The way to the gateway has the bandwidth of all of the site's NPUs, so only the link beyond
  // limits them.
  Vertex add_gateway(Rank npus) {
    const Vertex gateway = fabric_.add_switches("site", 1);
    const double bandwidth = npus * fabric_.npu_bandwidth / static_cast<double>(tops_.size());
    for (const Vertex top : tops_)
      fabric_.join({top, gateway, bandwidth, spec_.latency}, "gateway");
    return gateway;
  }

  const FabricSpec& spec_;
  Fabric& fabric_;
  Link access_;  // In one plane.
  double uplink_bandwidth_;
  Rank per_leaf_;
  Uplinks of_leaf_;
  std::vector<Vertex> tops_;  // The highest switches of the site that is being built.
};

}  // namespace

void build_fat_tree(const FabricSpec& spec, Link access, Fabric& fabric) {
  FatTreeBuilder(spec, access, fabric).build();
}

}  // namespace etforge
