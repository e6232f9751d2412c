#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "etforge/trace/et_reader.h"
#include "etforge/trace/graph.h"

namespace etforge {

class NodeSources;

using GraphIndex = std::uint32_t;

// An entry of a group file, or a pg_name that has none.
struct NamedGroup {
  enum class Source : std::uint8_t {
    kGroupFile,
    kInferred,  // Its members are taken to be the ranks that use the name.
    kDefault,   // "0" without an entry, which means all ranks.
  };

  std::string name;
  std::vector<Rank> members;
  Source source = Source::kGroupFile;
  std::uint32_t communicator = 0;
};

struct RankFile {
  std::string path;  // Empty if the rank has no file.
  FileFacts facts;
};

// How a set that was read from files was stored.
struct Provenance {
  std::string prefix;           // "folder/workload"
  std::vector<RankFile> files;  // By rank.
  std::string group_file;       // Empty if there is none.
  std::vector<NamedGroup> groups;
  bool is_single_file = false;  // The user asked for one rank, so the others are not expected.
};

// Ranks that differ only in their compute nodes can share the graph of one of them, as an outline.
// It is verified and lowered in their place, and each rank's own is made only as it is written.
struct Outline {
  // Turns a copy of the rank's outline into its own graph. Any thread may call it. Throws Error.
  std::function<void(Rank, Graph&)> fill_in;
  std::uint64_t identity = 0;  // Differs if fill_in() might.
};
// Below this, a set is better held whole.
inline constexpr std::uint64_t kFewestNodesOfOutline = 200'000;

// If the node `index` is a compute node, gives its name and work to the node `place` of `to`.
void copy_work(const Graph& from, NodeIndex index, Graph& to, NodeIndex place);

// The work of all ranks: what every input becomes and every command takes.
struct TraceSet {
  std::vector<Graph> graphs;         // In order of their lowest rank.
  std::vector<GraphIndex> graph_of;  // By rank.
  // Not 0 if the set is lowered for ASTRA-sim: the number of ranks that it had before.
  Rank lowered_from = 0;
  std::optional<Provenance> provenance;
  std::optional<Outline> outline;
  std::shared_ptr<const NodeSources> sources;  // Null unless a workload made the nodes.

  Rank num_npus() const { return static_cast<Rank>(graph_of.size()); }
  // Not counting the idle rank that the lowering adds to a job of one.
  Rank working_npus() const { return lowered_from == 1 ? 1 : num_npus(); }
  const Graph& graph(Rank rank) const { return graphs[graph_of[rank]]; }
  std::vector<std::vector<Rank>> ranks_by_graph() const;
  Total total_nodes() const;
};

// Renumbers `labels` from 0 in order of first appearance. Returns the first index of each label.
std::vector<Rank> renumber(std::vector<std::uint32_t>& labels);

// Returns the indices at which each label occurs. Labels must be numbered from 0.
std::vector<std::vector<Rank>> places_by_label(const std::vector<std::uint32_t>& labels);

}  // namespace etforge
