#include "etforge/system/fabric/builders.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "etforge/system/topology_file.h"

namespace etforge {
namespace {

bool is_torus(const System& system) { return system.network[0].topology == Topology::kRing; }

// The system's own rings, or else the three factors of the job that are most alike.
Shape torus_for(const System& system) {
  Rank left = system.shape().num_npus();
  Shape shape;
  for (const Dimension& dimension : system.network) {
    if (dimension.topology == Topology::kRing) shape.sizes.push_back(dimension.size);
  }
  if (is_torus(system) && shape.num_npus() == left) return shape;
  shape = {};
  for (const double sides : {3, 2, 1}) {
    auto side = static_cast<Rank>(std::pow(left + 0.5, 1 / sides));
    while (left % side != 0) --side;
    shape.sizes.push_back(side);
    left /= side;
  }
  std::ranges::sort(shape.sizes);
  return shape;
}

// In a twisted torus, a link that wraps around a short side also goes half way round each long one.
Vertex next_on_torus(const Shape& shape, bool is_twisted, Vertex npu, std::size_t d) {
  const Axis along = shape.axis(d);
  const Rank shortest = std::ranges::min(shape.sizes);
  const bool twists =
      is_twisted && shape.sizes[d] == shortest && along.index_of(npu) + 1 == shortest;
  Vertex next = along.shifted(npu, 1);
  for (std::size_t other = 0; twists && other < shape.count(); ++other) {
    if (shape.sizes[other] > shortest) next = shape.axis(other).shifted(next, shortest);
  }
  return next;
}

void build_torus(const FabricSpec& spec, Link link, Fabric& fabric) {
  const Shape& shape = fabric.torus;
  const auto [shortest, longest] = std::ranges::minmax(shape.sizes);
  const auto fits_twist = [&](Rank size) {
    return size == std::ranges::min(shape.sizes) || size == std::ranges::max(shape.sizes);
  };
  if (spec.is_twisted && (longest != 2 * shortest || !std::ranges::all_of(shape.sizes, fits_twist)))
    throw Error(code::kBadShape, fmt::format("a torus of {} cannot be twisted", shape.to_string()),
                "its long sides must be twice its short ones, as in 4x4x8 and 4x8x8");
  for (std::size_t d = 0; d < shape.count(); ++d) {
    const std::string tier = fmt::format("dimension {}", d);
    const auto order = static_cast<std::uint8_t>(spec.routing == Routing::kDimensionOrder ? d : 0);
    for (Vertex npu = 0; npu < fabric.npus; ++npu) {
      // A ring of two is one link.
      const bool wraps = shape.axis(d).index_of(npu) + 1 == shape.sizes[d];
      if (wraps && shape.sizes[d] <= 2 && !spec.is_twisted) continue;
      fabric.join({.a = npu,
                   .b = next_on_torus(shape, spec.is_twisted, npu, d),
                   .bandwidth = link.bandwidth,
                   .latency = link.latency,
                   .order = order},
                  tier);
    }
  }
}

// The switches of a group are fully connected, and take its links to the other groups in turn.
void build_dragonfly(const FabricSpec& spec, Link access, Fabric& fabric) {
  constexpr Rank kUsualNpusPerSwitch = 16;
  const Rank per_switch = spec.npus_per_switch > 0 ? spec.npus_per_switch : kUsualNpusPerSwitch;
  const Rank size = spec.switches_per_group;
  const auto groups = static_cast<Rank>(divide_up(fabric.npus, std::uint64_t{per_switch} * size));
  const double bandwidth = spec.uplink_bandwidth > 0 ? spec.uplink_bandwidth : access.bandwidth;
  const Vertex first = fabric.add_switches("switch", std::uint64_t{groups} * size);
  for (Vertex npu = 0; npu < fabric.npus; ++npu)
    fabric.join({npu, first + npu / per_switch, access.bandwidth, access.latency}, "npu-switch");
  for (Vertex a = 0; a < groups * size; ++a) {
    fabric.switches[a].group = a / size;
    for (Vertex b = a + 1; b % size != 0; ++b)
      fabric.join({first + a, first + b, bandwidth, spec.latency}, "local");
  }
  std::vector<Rank> turns(groups);
  const auto next_of = [&](Rank group) { return first + group * size + turns[group]++ % size; };
  for (Rank a = 0; a < groups; ++a) {
    for (Rank b = a + 1; b < groups; ++b) {
      for (Rank i = 0; i < spec.global_links; ++i)
        fabric.join({next_of(a), next_of(b), bandwidth, spec.latency}, "global");
    }
  }
}

Fabric build_from_numbers(const FabricSpec& spec, const System& system) {
  const Dimension& replaced = dimension_of_fabric(system);
  const Link access{spec.bandwidth > 0 ? spec.bandwidth : replaced.link.bandwidth,
                    replaced.link.latency};
  Fabric fabric{.npus = spec.npus > 0 ? spec.npus : system.shape().num_npus(),
                .rails = spec.rails,
                .npu_bandwidth = access.bandwidth};
  std::uint64_t npus = fabric.npus;
  if (spec.builder == FabricBuilder::kTorus) {
    fabric.torus = spec.dims.count() > 0 ? spec.dims : torus_for(system);
    npus = fabric.npus = fabric.torus.num_npus();
  } else if (system.network.size() > 1 && !is_torus(system)) {
    fabric.machine_size = system.network[0].size;
    fabric.holds_machine_links = false;
  }
  if (npus > kMostFabricNpus)
    throw Error(code::kLimit, fmt::format("a fabric has at most {}, not {}",
                                          count_of(kMostFabricNpus, "NPU"), format_count(npus)));
  if (spec.builder == FabricBuilder::kTorus)
    build_torus(spec, {access.bandwidth, spec.latency}, fabric);
  if (spec.builder == FabricBuilder::kDragonfly) build_dragonfly(spec, access, fabric);
  if (spec.builder == FabricBuilder::kFatTree) build_fat_tree(spec, access, fabric);
  return fabric;
}

}  // namespace

const Dimension& dimension_of_fabric(const System& system) {
  if (!is_torus(system)) return system.network[std::min<std::size_t>(1, system.network.size() - 1)];
  return system.fabric->builder == FabricBuilder::kTorus ? system.network.front()
                                                         : system.network.back();
}

Fabric build_fabric(const System& system) {
  const FabricSpec& spec = *system.fabric;
  spec.check();
  return spec.builder == FabricBuilder::kTopologyFile ? parse_topology(spec.topology, spec.name)
                                                      : build_from_numbers(spec, system);
}

}  // namespace etforge
