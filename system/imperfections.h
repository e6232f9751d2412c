// Slow ranks, slow links and jitter, which make a cluster uneven. The functions throw Error.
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

  // Returns false if the key does not describe an imperfection.
  bool set(std::string_view key, std::string_view text);
  void add_to(Json& system) const;
  // Throws unless `shape` has every rank and dimension that the entries name.
  void check(const Shape& shape) const;

  bool slows_compute() const { return !slow_ranks.empty() || jitter > 0; }
  // The factors on a rank's compute times and on its bandwidth. Both are 1 for a healthy rank.
  double slowness(Rank rank) const;
  double link_share(Rank rank, std::size_t dimension) const;
  // Returns the node's duration on `rank`. `node.duration` must be that of a healthy rank.
  Nanoseconds duration_on(Rank rank, const Graph& graph, const Node& node) const;
  // Appends values that differ between ranks with different timing, so that they do not fold.
  void describe(Rank rank, std::vector<std::uint32_t>& signature) const;

  std::vector<Entry> slow_ranks;
  std::vector<Entry> slow_links;
  double jitter = 0;  // In percent.
  std::uint64_t seed = 0;
};

// Writes slow ranks and jitter into node durations, for a simulator that reads only those.
void bake_durations(TraceSet& set, const Imperfections& imperfections, const Limits& limits);

// Turns the value of --slow_rank or --slow_link into a key and a value for --set. Throws Error.
std::pair<std::string, std::string> slow_part_setting(std::string_view flag,
                                                      const std::string& text);

}  // namespace etforge
