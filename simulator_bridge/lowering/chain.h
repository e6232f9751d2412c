#pragma once

#include <utility>
#include <vector>

#include "etforge/simulator_bridge/config/astra_config.h"
#include "etforge/trace/folding.h"

namespace etforge {

// This step of the lowering removes the races that could stall ASTRA-sim. It adds edges that
// serialise each rank's collectives and sends, in an order that all ranks can follow, and picks
// tags under which each message can match only its own receive.
struct Chaining {
  struct Changes {
    std::vector<std::pair<NodeIndex, NodeIndex>> edges;  // {node, new parent}, sorted.
    std::vector<std::pair<NodeIndex, std::int64_t>> tags;
  };

  Folding folding;
  std::vector<Changes> changes;  // By class.
};

Chaining chain(const TraceSet& set, const AstraConfig& config, FoldOptions options);

}  // namespace etforge
