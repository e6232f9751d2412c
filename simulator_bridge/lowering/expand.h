#pragma once

#include <vector>

#include "etforge/simulator_bridge/config/astra_config.h"
#include "etforge/trace/folding.h"

namespace etforge {

// The first step of the lowering: every node has become a run of nodes that ASTRA-sim has, each
// waiting for the one before. The last of a run stands for the original, and keeps its edges.
//
// Until the set is chained, each original group has a communicator of its own, and the messages of
// each collective a tag of their own, beyond what a file can hold.
struct Expansion {
  TraceSet set;
  // By graph and node: the index of the original, or kNoNode for a node that was added.
  std::vector<std::vector<NodeIndex>> originals;
  // Summed over ranks. Recorded host time is left out, since the replay reports its effect.
  Total hidden_host_time = 0;
};

// Tags from here on are the lowering's own.
inline constexpr std::int64_t kFirstOwnTag = std::int64_t{1} << 62U;

struct ExpandOptions {
  const AstraConfig& config;
  Link remote_memory;  // One rank's share of it.
  // Whether a collective over whole dimensions may go without a pg_name. Only then does ASTRA-sim
  // use those dimensions' own algorithms and overlap its chunks, but it is safe only for some sets.
  bool may_use_involved_dim = true;
  FoldOptions folding;
};

// `source` must have passed verify().
Expansion expand(const TraceSet& source, const ExpandOptions& options);

}  // namespace etforge
