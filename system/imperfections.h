// Slow ranks, slow links and jitter, which make a cluster uneven. The functions throw Error.
#pragma once

#include <string_view>
#include <vector>

#include "etforge/base/hash.h"
#include "etforge/base/json.h"
#include "etforge/base/limits.h"
#include "etforge/trace/duration.h"
#include "etforge/trace/rank_set.h"
#include "etforge/trace/shape.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

// How one rank's compute is slowed.
struct Pace {
  Nanoseconds slowed(Nanoseconds duration, NodeId node) const {
    if (slowness == 1 && jitter == 0) return duration;
    const double chance =
        static_cast<double>(static_cast<std::int64_t>(mix(seed, node) >> 11U)) * 0x1p-53;
    return to_duration(static_cast<double>(duration) * slowness * (1 + chance * jitter / 100));
  }

  double slowness = 1;
  double jitter = 0;  // In percent.
  std::uint64_t seed = 0;
};

// Whether slow ranks and jitter apply to the node.
bool keeps_pace(const Graph& graph, const Node& node);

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
  Pace pace_of(Rank rank) const;
  // The factor on a rank's bandwidth, which is 1 for a healthy rank.
  double link_share(Rank rank, std::size_t dimension) const;

  // Appends values that differ between ranks with different timing, so that they do not fold.
  void describe(Rank rank, std::vector<std::uint32_t>& signature) const;

  std::vector<Entry> slow_ranks;
  std::vector<Entry> slow_links;
  double jitter = 0;  // In percent.
  std::uint64_t seed = 0;
};

// Writes slow ranks and jitter into node durations, for a simulator that reads only those.
void bake_durations(TraceSet& set, const Imperfections& imperfections, const Limits& limits);
void bake_durations(Graph& graph, const Pace& pace);

// Turns the value of --slow_rank or --slow_link into a key and a value for --set. Throws Error.
std::pair<std::string, std::string> slow_part_setting(std::string_view flag,
                                                      const std::string& text);

}  // namespace etforge
