#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "etforge/feeder/feeder.h"
#include "etforge/trace/attribute.h"
#include "etforge/trace/et_reader.h"

namespace etforge {

// Throws Error if the file is truncated, or has a duplicate id, a cycle or a dependency on a
// missing node. With `forgives_control`, control dependencies on missing nodes are ignored.
void check_runs_to_end(const TraceFile& file, const std::string& path, bool forgives_control);

// What a simulator opens for each rank:
//
//   FileFeeder feeder("out/workload.0.et");
//   while (const Node* node = feeder.take()) feeder.finish(*node);
//
// Nodes and strings live as long as the feeder. An all-gather's `bytes` is one rank's shard here,
// as in the file, because a file does not say how large its groups are.
class FileFeeder {
 public:
  // Throws Error on a file that could not run to its end: an unreadable one, a duplicate id, a
  // cycle, or a data dependency on a missing node. Control dependencies on missing nodes, which
  // Chakra's converter leaves in every trace, are passed over and listed in graph().dangling.
  explicit FileFeeder(const std::string& path, const ReadOptions& options = {});

  bool has_ready() const { return feeder_.has_ready(); }
  bool is_done() const { return feeder_.is_done(); }
  // The ready node with the lowest id, or null.
  const Node* take() { return has_ready() ? &graph().nodes[feeder_.take()] : nullptr; }
  void put_back(const Node& node) { feeder_.put_back(index_of(node)); }
  void finish(const Node& node) { feeder_.finish(index_of(node)); }

  const Graph& graph() const { return file_.graph; }
  const Node* find(NodeId id) const;
  std::string_view name(const Node& node) const { return graph().name(node); }
  // Returns the peer rank of a send or receive, or -1 if the file does not give one.
  std::int64_t peer(const Node& node) const { return graph().peers[node.link].value; }
  // A collective's pg_name and involved_dim.
  const GroupReference& group(const Node& node) const { return file_.groups[node.link]; }
  // Any attribute that Node has no field for.
  std::optional<Attribute> attribute(const Node& node, std::string_view name) const {
    return find_attribute(graph().extras(node), name);
  }

 private:
  NodeIndex index_of(const Node& node) const {
    return static_cast<NodeIndex>(&node - graph().nodes.data());
  }

  TraceFile file_;
  Feeder feeder_;
};

}  // namespace etforge
