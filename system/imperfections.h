// What keeps a cluster's ranks and links from being alike. The functions throw Error.
#pragma once

#include <string_view>
#include <vector>

#include "etforge/base/json.h"
#include "etforge/base/limits.h"
#include "etforge/trace/rank_set.h"
#include "etforge/trace/shape.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

// Where entries overlap, the last counts.
struct Imperfections {
  struct Entry {
    RankSet ranks;
    double percent = 0;
    std::size_t dimension = 0;  // Of slow links.
  };

  // False if the key is none of its own.
  bool set(std::string_view key, std::string_view text);
  // Adds its keys to a system's.
  void add_to(Json& system) const;
  // That its ranks and dimensions exist.
  void check(const Shape& shape) const;

  bool slows_compute() const { return !slow_ranks.empty() || jitter > 0; }
  // Both are 1 for a sound rank: what its compute times are multiplied by, and its bandwidth.
  double slowness(Rank rank) const;
  double link_share(Rank rank, std::size_t dimension) const;
  // Of a node whose `duration` is that of a sound rank.
  Nanoseconds duration_on(Rank rank, const Graph& graph, const Node& node) const;
  // Appends what tells ranks with other times apart.
  void describe(Rank rank, std::vector<std::uint32_t>& signature) const;

  std::vector<Entry> slow_ranks;
  std::vector<Entry> slow_links;
  double jitter = 0;  // In percent.
  std::uint64_t seed = 0;
};

// For a simulator that knows only durations: gives each rank's compute nodes their own.
void bake_durations(TraceSet& set, const Imperfections& imperfections, const Limits& limits);

// The key and the value that --set takes for `text`, which is a value of the flag slow_rank or
// slow_link. Throws Error.
std::pair<std::string, std::string> slow_part_setting(std::string_view flag,
                                                      const std::string& text);

}  // namespace etforge
