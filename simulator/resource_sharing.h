#pragma once

#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "etforge/simulator/engine.h"

namespace etforge {

// Flows that share resources, such as links and devices. Each flow would use a share of each of its
// resources if it ran alone, and slows down by the overload factor of the fullest one.
class ResourceSharing {
 public:
  using FlowId = std::uint32_t;
  struct Use {
    std::size_t resource;
    double share;  // Above 1 if this flow alone overloads the resource.
  };

  explicit ResourceSharing(std::size_t resources) : resources_(resources) {}

  // `work` is the time that the flow would take alone. Ids are small, and are reused.
  FlowId start(double work, std::span<const Use> uses);
  // When the next flow ends, given all that have started and ended up to `now`.
  Nanoseconds next_end(Nanoseconds now);
  // Removes and returns a flow that ends at `now`, if there is one.
  std::optional<FlowId> take_ended(Nanoseconds now);

 private:
  // Loads are integers, so that their sums do not depend on the order of the terms.
  static constexpr std::uint64_t kFull = 1U << 20U;

  struct SharedResource {
    std::uint64_t load = 0;
    std::vector<FlowId> flows;
    bool has_changed = false;
  };
  struct Flow {
    double work = 0;  // The work that remained at time `since`.
    Nanoseconds since = 0;
    std::uint64_t load = 0;  // Of its fullest resource since then; 0 if no end is scheduled.
    Nanoseconds end = 0;
    std::uint64_t version = 0;
    std::vector<std::pair<std::size_t, std::uint64_t>> uses;
  };

  void note_change(std::size_t resource);
  void reschedule(FlowId id, Nanoseconds now);
  void drop_stale_ends();

  std::vector<SharedResource> resources_;
  std::vector<std::size_t> changed_;
  std::vector<Flow> flows_;
  std::vector<FlowId> unused_;
  EarliestFirst<std::tuple<Nanoseconds, FlowId, std::uint64_t>> ends_;  // With the flow's version.
};

}  // namespace etforge
