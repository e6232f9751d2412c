#pragma once

#include <utility>
#include <vector>

#include "etforge/simulator_bridge/config/astra_config.h"
#include "etforge/trace/folding.h"

namespace etforge {

// The second step of the lowering, which leaves nothing to timing that could stall ASTRA-sim: the
// edges that make each rank's collectives and sends take turns, in one order that all ranks can
// keep, and tags under which each message can meet only its own receive.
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
