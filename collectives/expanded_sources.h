#pragma once

#include <memory>
#include <vector>

#include "etforge/trace/node_sources.h"

namespace etforge {

// The nodes that one collective became.
struct CallExtent {
  NodeIndex call = 0;  // In the graph before the expansion.
  NodeIndex first = 0;
  NodeIndex end = 0;
};

// Returns the sources of an expanded set, in which each message has the line of its collective.
// `extents` is by graph of that set, and rising.
std::shared_ptr<const NodeSources> expanded_sources(std::shared_ptr<const NodeSources> before,
                                                    std::vector<GraphIndex> graph_of,
                                                    std::vector<std::vector<CallExtent>> extents);

}  // namespace etforge
