#pragma once

#include <map>

#include "etforge/base/json.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

// The work of a set, summed over its ranks.
struct Stats {
  struct Traffic {
    Total count = 0;
    Total bytes = 0;
    bool operator==(const Traffic&) const = default;
  };

  Rank num_npus = 0;
  Total nodes = 0;
  Total compute_nodes = 0;
  Total flops = 0;
  Total matmul_flops =
      0;  // The part that is known to be matrix products, attention and convolutions.
  Total compute_bytes = 0;  // Through the device's memory.
  Total given_time = 0;     // Of compute nodes that have a time of their own.
  // By kind and group size. Each member's call counts, with its whole buffer.
  std::map<std::pair<CollectiveKind, Rank>, Traffic> collectives;
  Traffic sends;
  Traffic loads;
  Traffic stores;

  Json to_json() const;
  bool operator==(const Stats&) const = default;
};

// Of the set as it is: raise() a lowered one first to see the original work.
Stats measure(const TraceSet& set);

}  // namespace etforge
