#pragma once

#include <span>
#include <vector>

#include "etforge/system/system.h"

// Estimates the time of a transfer that has the network to itself.
namespace etforge {

// How a group maps onto the network. A block of a dimension is a set of ranks that differ only in
// lower dimensions, such as the GPUs of one node.
struct Footprint {
  struct Level {
    std::size_t dimension = 0;
    Rank fanout = 0;   // The most blocks that it joins within one block of the next dimension.
    Rank joins = 0;    // How many hops of a path through all members are in this dimension.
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

// Returns how many outgoing links an NPU has in this dimension.
Rank links_of(const Dimension& dimension);
// Returns the number of hops between two coordinates of one dimension.
Rank hops_between(const Dimension& dimension, Rank a, Rank b);

struct Transfer {
  double latency = 0;
  double work = 0;           // The time for which it uses links.
  std::vector<double> busy;  // By level or leg: the share of that time for which those are busy.
};

// These fill `transfer`, and reuse its memory. `bytes` is the size of the whole buffer.
void estimate_collective(CollectiveKind kind, Bytes bytes, const Footprint& footprint,
                         const System& system, Transfer& transfer);
// Estimates an all-to-all in which member i sends sizes[i][j] bytes to member j.
void estimate_uneven(std::span<const Rank> members, std::span<const std::vector<Bytes>> sizes,
                     const Footprint& footprint, const System& system, Transfer& transfer);
void estimate_message(Bytes bytes, const Route& route, const System& system, Transfer& transfer);

}  // namespace etforge
