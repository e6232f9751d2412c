// Puts a rank's graph into the order of a program with streams.
#pragma once

#include <cstdint>
#include <vector>

#include "etforge/trace/graph.h"

namespace etforge::lift {

// The host's nodes are left out, and the order that they gave is kept. Kernels of the busiest
// stream are the program's own line. Every other node is on a lane, whose nodes run in order.
struct RankOrder {
  struct Wait {
    std::uint32_t lane = 0;
    std::uint32_t all_but = 0;  // How many of the latest started nodes it does not wait for.
  };
  struct Entry {
    enum class Kind : std::uint8_t { kKernel, kWait, kBlocking, kStarted };

    Kind kind = Kind::kKernel;
    NodeIndex node = kNoNode;
    std::uint32_t lane = 0;
    std::vector<Wait> waits;  // For kStarted, these hold back only the node.
  };

  // The graph must have been verified.
  explicit RankOrder(const Graph& graph);

  std::vector<Entry> entries;
  std::vector<NodeIndex> first_of_lane;  // Lane 0 is the program's own line.
};

}  // namespace etforge::lift
