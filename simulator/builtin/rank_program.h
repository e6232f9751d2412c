// A graph as the builtin engine walks it, which all ranks with that graph share.
#pragma once

#include <vector>

#include "etforge/system/imperfections.h"
#include "etforge/system/stack.h"
#include "etforge/verifier/issue_order.h"

namespace etforge {

// What it costs the host to launch a node of a model.
Nanoseconds launch_time(const Graph& graph, const Node& node, const Stack::Host& costs);

struct RankProgram {
  enum class Role : std::uint8_t {
    // These four take the device, one at a time. Collectives slow only the first.
    kModelled,
    kMeasured,  // It has a time, a class and work, so it slows collectives, but they do not slow
                // it.
    kGiven,
    kInstant,
    kPaced,  // On the host, or with a recorded time, which includes what ran beside it.
    kTimed,
    kMemory,
    kSend,
    kRecv,
    kCollective,
  };
  struct Step {
    bool takes_device() const { return role <= Role::kInstant; }
    // Whether it can be part of a stretch.
    bool is_kernel() const { return role <= Role::kGiven; }

    Nanoseconds duration;
    Nanoseconds launch;
    NodeId id;
    std::uint32_t
        slot;  // Where its times are kept. For a kernel, the number of the chain that it begins.
    std::uint32_t join;  // Where its unfinished parents are counted, if it has several.
    // How many kernels from this one on follow each other with nothing else attached.
    std::uint8_t chain;
    Role role;
  };
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  RankProgram(const Graph& graph, const IssueOrder& order, const Stack::Host& host);

  std::vector<Step> steps;  // By node.
  std::shared_ptr<const Children> children;
  std::vector<NodeIndex> roots;
  std::vector<std::uint32_t> parents_of_joins;
  std::uint32_t slots = 0;
  std::uint32_t chains = 0;
};

// A rank's host launches a model's operators one after another, and may run ahead of the device by
// `lead`. The device waits whenever it has caught up. A recording has host nodes of its own
// instead.
struct HostClock {
  // Launches a node that the device could start at `now`. Returns how much later it can.
  Nanoseconds launch(Nanoseconds time, Nanoseconds now) {
    if (time == 0) return 0;
    done_at = std::max(done_at, now - lead) + time;
    return std::max<Nanoseconds>(done_at - now, 0);
  }

  Nanoseconds done_at = 0;
  Nanoseconds lead = 0;
};

}  // namespace etforge
