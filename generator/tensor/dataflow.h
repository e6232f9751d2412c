#pragma once

#include <optional>
#include <string>
#include <vector>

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
};
using Steps = std::vector<Step>;

// The values of a tape, and the copies that a rank makes of them in different layouts.
class Dataflow {
 public:
  struct Quantity {
    std::string name;
    ElementType type;
    bool has_gradient = false;
    std::optional<std::size_t> weight;  // Its place among the tape's weights.
    std::vector<BufferId> copies;       // The first is how it was made.
  };
  struct Buffer {
    QuantityId quantity = 0;
    Layout layout;
    Bytes bytes = 0;
    bool is_counted = true;  // As an activation; not if something else holds it.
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

  // The same quantity in another layout. Appends the collectives, unless that copy exists.
  BufferId reshard(BufferId id, const Layout& layout, Pass pass, Steps& steps);

 private:
  BufferId add_copy(QuantityId quantity, Layout layout, bool is_counted);
  Step step_for(const Move& move, BufferId from, BufferId to, Pass pass) const;

  ShardingPlan* sharding_;
  std::vector<Quantity> quantities_;
  std::vector<Buffer> buffers_;
};

// A step with a compute node, or an empty one if it moves no bytes.
Step compute_step(std::string name, Flops flops, Bytes bytes, Annotations notes);

// The sizes of its dimensions on this rank.
std::vector<std::uint64_t> local_shape(const Layout& layout);

}  // namespace etforge::language
