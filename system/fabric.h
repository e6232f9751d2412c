// A network as a graph of NPUs, switches and links.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "etforge/system/fabric_spec.h"

namespace etforge {

// The NPUs come first, and then the switches.
using Vertex = std::uint32_t;

struct Fabric {
  // Each direction has the whole bandwidth, which is 0 if the link has failed.
  struct Link {
    Vertex a = 0;
    Vertex b = 0;
    double bandwidth = 0;
    double latency = 0;
    std::uint8_t tier = 0;  // Index into `tiers`.
    std::uint8_t order =
        0;  // Among next hops that are equally near, only the lowest order is taken.
  };
  struct Switch {
    std::string_view kind;  // A literal, such as "leaf".
    std::uint32_t number = 0;
    std::uint32_t group = 0;  // Of a dragonfly.
  };

  Vertex vertices() const { return npus + static_cast<Vertex>(switches.size()); }
  // An arc is one direction of a link: twice its index, and one more from `b` to `a`.
  std::pair<Vertex, Vertex> ends_of_arc(std::size_t arc) const {
    const Link& link = links[arc / 2];
    return arc % 2 == 0 ? std::pair(link.a, link.b) : std::pair(link.b, link.a);
  }
  std::string name_of(Vertex vertex) const;
  std::string name_of(const Link& link) const { return name_of(link.a) + '-' + name_of(link.b); }

  // Adds switches with the next numbers of their kind, and returns the first. These two throw
  // Error at the limits on a fabric's size.
  Vertex add_switches(std::string_view kind, std::uint64_t count);
  void join(Link link, std::string_view tier, std::uint64_t copies = 1);

  // Applies the faults that have happened by `time`. Throws Error if any names no link.
  void apply(const std::vector<FabricSpec::Fault>& faults, Nanoseconds time);

  Rank npus = 0;
  std::vector<Switch> switches;
  std::vector<Link> links;
  std::vector<std::string> tiers;

  Rank machine_size = 1;            // So many neighbouring NPUs share a machine.
  bool holds_machine_links = true;  // Otherwise the system's innermost dimension joins those.
  Rank rails = 1;                   // NPU n is on rail n % rails.
  double npu_bandwidth = 0;         // Of a healthy NPU's way out of its machine.
  Shape torus;                      // Empty unless it is one. Only a torus's NPUs forward.
};

}  // namespace etforge
