// Leads findings back to the lines of a workload. Nothing is looked up until a finding names a
// node.
#pragma once

#include "etforge/base/diagnostic.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

struct NodeSource {
  TextLocation location;
  std::vector<std::string> calls;  // Notes on the user's calls that led there, innermost first.

  bool operator==(const NodeSource&) const = default;
};

// The source of each node that was asked for, or nothing where no line made it.
using FoundSources = std::vector<std::optional<NodeSource>>;

// Tells which lines made the nodes of a set. A pass that moves nodes wraps it, or else drops it.
class NodeSources {
 public:
  virtual ~NodeSources() = default;

  // `graph` is the rank's graph in the set, or null if a later pass has replaced it. This may take
  // as long as evaluating the rank. Any thread may call it.
  virtual FoundSources find(Rank rank, const Graph* graph,
                            const std::vector<NodeIndex>& nodes) const = 0;
};

// Points each finding at the line that made its first node, and notes the lines of its other nodes.
// Leaves alone those that have a location, and all if the set has no sources.
void point_at_sources(const TraceSet& set, Diagnostics& findings);

// Returns `finding` as one about this node, with the line that made it.
Diagnostic about_node(const TraceSet& set, Rank rank, NodeIndex node, Diagnostic finding);

}  // namespace etforge
