#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "etforge/generator/tensor/dataflow.h"

namespace etforge::language {

// How to compute the gradient of one of an operator's inputs.
struct GradientRule {
  enum class Way : std::uint8_t {
    kNone,
    kSame,   // It is the output's gradient.
    kOwn,    // From a node of its own.
    kJoint,  // From one node for all such inputs.
  };
  Way way = Way::kNone;
  Fraction work;  // As a multiple of the forward node's.
};

// One use of an operator. Dimensions of the same name are one dimension of its work.
struct OperatorCall {
  std::string name;
  OperatorClass kind = OperatorClass::kElementwise;
  std::vector<const Tensor*> inputs;
  std::vector<Dim> output;
  ElementType type;
  DataType precision = DataType::kBf16;
  // `flops`, `bytes` and `extra_saved` are per element of the output.
  Fraction flops;
  std::optional<Fraction> bytes;  // By default, the inputs and the output once.
  Fraction extra_saved = {0};
  std::vector<std::vector<Dim>> shape;  // For a matrix class: {batch, m, n, k}.
  std::uint64_t window = 0;             // Of attention.
  // If set, the output's gradient is first converted to the first input's type, which moves so many
  // bytes for each of its elements.
  std::optional<Fraction> quantizes;
  std::vector<std::string> whole;  // Dimensions that must not be split.
  std::vector<std::size_t> saved_inputs;
  bool saves_output = false;
  std::vector<GradientRule> gradients;  // By input.
  // Whether inputs keep their sharding, and the output's dimensions give their own axes.
  bool is_local = false;
  // Partial sums that all inputs share pass through.
  bool is_sum = false;
  // Partial sums pass through its first input, in both directions.
  bool is_linear = false;
};

// An operator as it ran on this rank, for the backward pass. A view has no gradient rules.
struct Operation {
  std::string name;
  std::vector<BufferId> inputs;
  std::vector<BufferId> outputs;
  std::vector<BufferId> saved;
  std::vector<GradientRule> gradients;
  AxisSet work;     // The axes over which its work is split.
  AxisSet passing;  // The axes on which a partial sum passed through unreduced.
  bool is_linear = false;
  SiteId site = 0;
  Flops flops = 0;
  std::optional<Bytes> given_bytes;
  std::optional<Fraction> quantizes;
  Annotations notes;
  // On the last operation of a checkpoint: the forward steps to run again.
  std::pair<std::size_t, std::size_t> rerun;
};

// The forward pass of a tape. Everything here throws Error.
class ForwardGraph {
 public:
  ForwardGraph(ShardingPlan& sharding, std::uint64_t& next_id)
      : flow(sharding), sharding_(sharding), next_id_(next_id) {}

  Tensor apply(const OperatorCall& call);
  Tensor reshard(const Tensor& tensor, const Layout& layout);
  // Views the same data as tensors with other dimensions.
  std::vector<Tensor> split(const Tensor& tensor, const std::vector<std::vector<Dim>>& parts);
  // What is done with the operators of a region.
  enum class Treatment : std::uint8_t {
    kCheckpoint,  // All run again when the backward pass reaches them.
    kRecomputed,  // Each runs again if and when the backward pass needs its result.
    kCaptured,    // They are replayed from a CUDA graph.
  };
  void begin_region(Treatment treatment);
  void end_region();
  // Saves a tensor of a recomputed region after all, with all else that its operator writes.
  Tensor keep(const Tensor& tensor);
  bool is_recomputed(const Tensor& tensor);
  // Marks a tensor as an output of the tape, and returns it as the next tape will see it.
  Tensor add_output(const Tensor& tensor);

  Dataflow flow;
  Steps steps;
  std::vector<Operation> operations;
  std::vector<BufferId> inputs;
  std::vector<BufferId> outputs;
  std::vector<Tensor> weights;  // Includes caches. In order of first use.
  // If not empty, it goes before the names of new weights, and one name is then one weight.
  std::string scope;

 private:
  using Assignment = std::map<std::string, AxisSet>;  // The axes of each dimension of the work.

  struct Region {
    Treatment treatment;
    std::size_t first_step;
    std::size_t first_operation;
  };

  bool saves_tensors() const;
  Step* step_that_writes(BufferId id);
  void describe(const OperatorCall& call, const Assignment& assignment, Operation& operation);
  BufferId buffer_of(const Tensor& tensor);
  Tensor tensor_for(BufferId id);
  Assignment assign_axes(const OperatorCall& call, const std::vector<BufferId>& ids);
  Layout layout_under(const Assignment& assignment, std::vector<Dim> dims);
  AxisSet spread(const OperatorCall& call, Assignment& assignment) const;
  void emit(const OperatorCall& call, Operation& operation);
  Layout part_of(const Layout& whole, std::vector<Dim> dims);

  ShardingPlan& sharding_;
  std::uint64_t& next_id_;
  std::map<std::uint64_t, BufferId> buffers_;  // By tensor id.
  std::vector<BufferId> kept_;                 // Saved outside any checkpoint.
  std::vector<Region> regions_;                // The open ones, outermost first.
};

}  // namespace etforge::language
