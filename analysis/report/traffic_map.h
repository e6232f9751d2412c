// Who needs data from whom, whichever links carry it. A buffer of B bytes among n members counts
// so:
// - `all_gather`, `reduce_scatter`, `all_to_all`: B/n to each other member, or the sizes of an
//   uneven `all_to_all`.
// - `all_reduce`: 2B/n to each other member.
// - `broadcast`, `reduce`: b between the root and each other member.
// - `scatter`, `gather`: B/n between the root and each other member.
#pragma once

#include <string>
#include <vector>

#include "etforge/trace/trace_set.h"

namespace etforge {

// The bytes that ranks send to each other, summed over square cells. A collective counts as if its
// members exchanged their shards directly, whatever algorithm runs it.
struct TrafficMap {
  struct Layer {
    std::string axis;           // Or "(no axis)", or "other axes" for all beyond the seventh.
    std::vector<double> bytes;  // From cell `i` to cell `j` at i * cells + j.
  };

  Rank ranks = 0;  // It covers the ranks below this.
  Rank ranks_per_cell = 1;
  Rank cells = 0;             // Along one side.
  std::vector<Layer> layers;  // Busiest in the whole set first, so the same in each of its maps.
};

struct TrafficWindow {
  Rank ranks = 0;
  Rank most_cells = 0;
};

// One map for each window. The set must have passed the verifier. Ranks that were not recorded
// send nothing.
std::vector<TrafficMap> traffic_maps(const TraceSet& set,
                                     const std::vector<TrafficWindow>& windows);

}  // namespace etforge
