#pragma once

#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "etforge/simulator/engine.h"

namespace etforge {

// Transfers that share links. Each would keep its links busy to some degree if it ran alone, and
// slows down by the factor by which its fullest link is overloaded.
class ResourceSharing {
 public:
  using FlowId = std::uint32_t;
  struct Use {
    std::size_t resource;
    double share;  // Above 1 if the flow alone is too much for it.
  };

  explicit ResourceSharing(std::size_t resources) : resources_(resources) {}

  // `work` is the time that it would take alone. Ids are small, and used again.
  FlowId start(double work, std::span<const Use> uses);
  // When the next flow ends, given all that have started and ended up to `now`.
  Nanoseconds next_end(Nanoseconds now);
  // A flow that ends at `now`, which it removes.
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
    double work = 0;  // What was left at `since`.
    Nanoseconds since = 0;
    std::uint64_t load = 0;  // Of its fullest link since then; 0 unless it has an end.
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
