#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/trace/graph.h"

namespace etforge {

// Rounds a graph's durations, in order, to the microseconds that files store. Each rounding error
// carries over to the next duration, so errors do not accumulate.
class MicrosecondRounder {
 public:
  Nanoseconds next(Nanoseconds duration) {
    owed_ += duration;
    const Nanoseconds micros = (owed_ + kMicrosecond / 2) / kMicrosecond;
    owed_ -= micros * kMicrosecond;
    return micros;
  }

 private:
  Nanoseconds owed_ = 0;
};

// Encodes the .et files of ranks that share a graph. The files differ only in group names, senders
// and receivers, so the previous rank's bytes are patched if those values keep their lengths.
class RankEncoder {
 public:
  // `lowered_from` is as in TraceSet.
  explicit RankEncoder(const Graph& graph, Rank lowered_from = 0);

  // `group_names` has the pg_name of each of the graph's groups, as `rank` sees them. The result
  // is valid until the next call.
  std::string_view encode(Rank rank, std::span<const std::string> group_names);

  // Call this after the graph's nodes have changed.
  void forget() { patchable_ = false; }

  // Like encode(), for the nodes from `first` up to `end`. The header comes before node 0.
  // `rounder` must have seen all earlier nodes.
  std::string_view encode_part(Rank rank, std::span<const std::string> group_names, NodeIndex first,
                               NodeIndex end, MicrosecondRounder rounder);

 private:
  // Stands for a value that differs between ranks: a group's name, a peer, or the rank itself.
  using Variable = std::uint32_t;
  struct Patch {
    std::size_t offset;
    Variable variable;
  };

  bool update_variables(Rank rank, std::span<const std::string> group_names);
  void encode_nodes(NodeIndex first, NodeIndex end, MicrosecondRounder rounder);
  void encode_header();
  void encode_node(NodeIndex index, std::uint64_t micros);
  char* put_links(char* out, const Node& node);
  char* put_variable(char* out, std::string_view name, AttributeType form, Variable variable);
  char* room_for(std::size_t bytes);

  const Graph& graph_;
  Rank lowered_from_;
  std::vector<std::string> variables_;  // Encoded: the groups, then the peers, then the rank.
  std::size_t longest_variable_ = 0;
  std::vector<Patch> patches_;
  bool patchable_ = false;
  std::string buffer_;
  std::size_t size_ = 0;
};

}  // namespace etforge
