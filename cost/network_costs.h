#pragma once

#include <span>
#include <vector>

#include "etforge/system/system.h"

// What a transfer costs on real hardware if it has the network to itself.
namespace etforge {

// How a group lies on the network. A block of a dimension is the ranks that differ only in those
// below it.
struct Footprint {
  struct Level {
    std::size_t dimension = 0;
    Rank fanout = 0;   // The most blocks that it joins in one place.
    Rank joins = 0;    // The links of this dimension that a line through all members needs.
    Rank rails = 0;    // The fewest members in a block. Each has a link of its own out of it.
    Rank spacing = 0;  // The least distance between two of its blocks.
  };

  static Footprint of(std::vector<Rank> members, const Shape& shape);

  Rank members = 0;
  std::vector<Level> levels;  // Innermost first.
};

// The links that a message crosses.
struct Route {
  struct Leg {
    std::size_t dimension = 0;
    Rank hops = 0;
    Rank port = 0;  // Which of an NPU's links in that dimension.
  };

  static Route between(Rank from, Rank to, std::span<const Dimension> network);

  std::vector<Leg> legs;
};

// An NPU's links in one direction.
Rank links_of(const Dimension& dimension);
// Between two coordinates of one dimension.
Rank hops_between(const Dimension& dimension, Rank a, Rank b);

struct Transfer {
  double latency = 0;
  double work = 0;           // The time for which it uses links.
  std::vector<double> busy;  // By level or leg: the share of that time for which those are busy.
};

// These fill `transfer`, whose memory they reuse. `bytes` is the whole buffer.
void estimate_collective(CollectiveKind kind, Bytes bytes, const Footprint& footprint,
                         const System& system, Transfer& transfer);
// An all-to-all with these sizes from each member to each.
void estimate_uneven(std::span<const Rank> members, std::span<const std::vector<Bytes>> sizes,
                     const Footprint& footprint, const System& system, Transfer& transfer);
void estimate_message(Bytes bytes, const Route& route, const System& system, Transfer& transfer);

}  // namespace etforge
