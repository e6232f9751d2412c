#pragma once

#include <vector>

#include "etforge/system/stack.h"
#include "etforge/verifier/matching.h"

namespace etforge {

// What it costs the host to launch a node of a model.
Nanoseconds launch_time(const Graph& graph, const Node& node, const Stack::Host& costs);

// Each rank's host launches a model's operators one after another, and may run ahead of the device.
// The device waits whenever it has caught up. A recording has host nodes of its own instead.
class HostClocks {
 public:
  HostClocks(const Matching& matching, const Stack::Host& costs);

  // Launches a node that the device could start at `now`. Returns how much later it can.
  Nanoseconds launch(ClassIndex rank_class, const Node& node, Nanoseconds now);

 private:
  struct Launch {
    StringId extras{};  // Those of the nodes that it describes.
    Nanoseconds time = 0;
  };

  const Matching& matching_;
  Stack::Host costs_;
  std::vector<Nanoseconds> clocks_;  // By rank class: when its latest launch was done.
  // By graph, a cache that is indexed by the extras. It is empty if the host costs nothing there.
  std::vector<std::vector<Launch>> launches_;
};

}  // namespace etforge
