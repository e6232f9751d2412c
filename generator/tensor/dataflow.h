#pragma once

#include <optional>
#include <string>
#include <vector>

#include "etforge/generator/ranks/emitter.h"
#include "etforge/generator/tensor/sharding_plan.h"

namespace etforge::language {

using BufferId = std::uint32_t;
using QuantityId = std::uint32_t;

// One node to emit. If its type is invalid, it emits nothing and only marks lifetimes.
struct Step {
  std::vector<BufferId> reads;
  std::vector<BufferId> writes;
  std::string name;
  Node node;
  Annotations notes;
  AxisSet over;
  std::string axis_name;
  bool may_overlap = false;
  bool is_recomputed = false;  // What it writes is not saved, but worked out again when needed.
  bool is_kept = false;        // Even in a recomputed region.
  SiteId site = 0;
  std::vector<Step> beside;  // Collectives that run at the same time as this one.
};
using Steps = std::vector<Step>;

// The logical tensors (quantities) of a tape, and a rank's copies (buffers) of them in each layout.
class Dataflow {
 public:
  struct Quantity {
    std::string name;
    ElementType type;
    bool has_gradient = false;
    std::optional<std::size_t> weight;  // Its index among the tape's weights, if it is one.
    std::vector<BufferId> copies;       // The first is in the layout that it was produced in.
  };
  struct Buffer {
    QuantityId quantity = 0;
    Layout layout;
    Bytes bytes = 0;
    bool is_counted = true;  // Whether it counts as activation memory of this tape.
    // A gathered copy is never kept for the backward pass, which gathers it again.
    std::optional<Step> gathered_by;
  };

  explicit Dataflow(ShardingPlan& sharding) : sharding_(&sharding) {}

  BufferId add(Quantity quantity, Layout layout, bool is_counted = true);
  // References last until the next add() or reshard().
  const Buffer& operator[](BufferId id) const { return buffers_[id]; }
  const Quantity& quantity_of(BufferId id) const { return quantities_[buffers_[id].quantity]; }
  std::size_t size() const { return buffers_.size(); }
  Bytes bytes_of(const std::vector<BufferId>& ids) const;

  // Returns a copy of `id` in `layout`. If there is none yet, appends the collectives that make it.
  BufferId reshard(BufferId id, const Layout& layout, Pass pass, Steps& steps);

  SiteId site = 0;  // Of the steps that are being added.

 private:
  BufferId add_copy(QuantityId quantity, Layout layout, bool is_counted);
  Step step_for(const Move& move, BufferId from, BufferId to, Pass pass) const;

  ShardingPlan* sharding_;
  std::vector<Quantity> quantities_;
  std::vector<Buffer> buffers_;
};

// A step with a compute node, or an empty one if it moves no bytes.
Step compute_step(std::string name, Flops flops, Bytes bytes, Annotations notes);

// Returns the size of each of the layout's dimensions on this rank.
std::vector<std::uint64_t> local_shape(const Layout& layout);

}  // namespace etforge::language
