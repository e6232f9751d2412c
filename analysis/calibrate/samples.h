// The measured times in a run that the cost models have something to say about.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "etforge/cost/network_costs.h"
#include "etforge/driver/simulate.h"

namespace etforge {

// Nodes that the models price alike.
struct Sample {
  const Graph* graph = nullptr;
  const Node* node = nullptr;  // One of them.
  Annotations notes;
  Footprint footprint;  // Of a collective.
  Route route;          // Of a message.

  bool ran_alone = true;  // No transfer, or for a transfer nothing at all, ran beside it.
  bool is_held_out = false;
  double count = 0;     // For one rank.
  double measured = 0;  // The mean for one node.

  bool is_compute() const { return node->type == NodeType::kCompute; }
  // The outermost one that a transfer crosses.
  std::size_t dimension() const;
  std::string label() const;  // "matmul", "all_reduce over 8"
  // For one node that has the system to itself.
  double predicted(const System& system) const;
};

struct Samples {
  std::vector<Sample> all;
  // These are means for one rank.
  double compute_time = 0;
  double unmodelled_time = 0;  // Of compute nodes that give no FLOPs or bytes.
  bool has_waits = false;      // In transfers, because some ranks were not recorded.
  bool is_on_host = false;     // The run had no device.
};

// `simulation` is a replay, and must outlive the result. The last `holdout` of each rank's nodes,
// from 0 to 1, is kept apart.
Samples collect_samples(const Simulation& simulation, const System& system, double holdout);

}  // namespace etforge
