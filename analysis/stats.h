#pragma once

#include <map>
#include <string>

#include "etforge/base/json.h"
#include "etforge/trace/annotations.h"
#include "etforge/trace/model_facts.h"
#include "etforge/trace/unknown_work.h"

namespace etforge {

// The work of a set, summed over its ranks.
struct Stats {
  struct Traffic {
    Total count = 0;
    Total bytes = 0;
    Total unknown_sizes = 0;  // How many of the calls have no known size, and so add no bytes.
    bool operator==(const Traffic&) const = default;
  };

  Rank num_npus = 0;
  Rank recorded_npus = 0;  // Without stand-ins, which the sums leave out.
  Total nodes = 0;
  Total compute_nodes = 0;
  Total flops = 0;
  Total matmul_flops = 0;  // Of matrix products, attention and convolutions.
  std::map<OperatorClass, Total> flops_by_class;
  UnknownWork unknown_work;  // What the FLOPs leave out.
  Total compute_bytes = 0;   // Through the device's memory.
  Total given_time = 0;      // Of compute nodes that have a time of their own.
  // By kind and group size. Each member's call counts, with its whole buffer.
  std::map<std::pair<CollectiveKind, Rank>, Traffic> collectives;
  Traffic sends;
  Traffic loads;
  Traffic stores;
  // Collectives and sends again, by what the workload called their axis, and by kind.
  std::map<std::pair<std::string, std::string>, Traffic> by_axis;
  ModelFacts model;
  MemoryPeak memory;

  Json to_json() const;
  bool operator==(const Stats&) const = default;
};

// Measures the set as it is. To see a lowered set's original work, call undo_lowering() first.
Stats measure(const TraceSet& set);

}  // namespace etforge
