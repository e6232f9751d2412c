#pragma once

#include <span>

#include "etforge/simulator_bridge/config/astra_config.h"
#include "etforge/trace/trace_set.h"

// The attributes by which a lowered graph remembers its source: which nodes and edges were added,
// and what a changed node was.
namespace etforge {

// Gives the nodes of `lowered` their final extras and groups. `originals` is as in Expansion, and
// `rank` is any rank that has the graph.
void mark_lowered(Graph& lowered, std::span<const NodeIndex> originals, const Graph& source,
                  Rank rank, const AstraConfig& config);

// Returns the index of each source node in a lowered graph. For other graphs, returns all nodes.
std::vector<NodeIndex> original_nodes(const Graph& graph);

// Returns the source of a lowered set, or any other set unchanged. Throws Error on damaged marks.
TraceSet undo_lowering(TraceSet set);

}  // namespace etforge
