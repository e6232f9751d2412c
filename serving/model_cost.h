// Iteration times, interpolated between simulated passes of the model.
//
// An iteration has three parts that grow differently. Attention follows each sequence's context,
// the experts follow the tokens of all replicas that share them, and the rest follows the tokens of
// the fullest replica. So a few curves of one variable serve every batch.
#pragma once

#include <map>
#include <memory>

#include "etforge/serving/iteration_cost.h"
#include "etforge/serving/served_model.h"

namespace etforge::serving {

// Of some kernels on one rank of each stage.
struct Work {
  double time = 0;
  double flops = 0;
  double bytes = 0;
};

enum class KernelRole : std::uint8_t { kAttention, kExperts, kOther };
inline constexpr unsigned kKernelRoles = 3;
KernelRole role_of(const Annotations& notes);

// The set's durations must be modelled.
std::array<Work, kKernelRoles> work_by_role(const TraceSet& set, std::uint32_t stages);

class ModelCost : public IterationCost {
 public:
  // How to make an iteration's graph: take that of `pass`, and give its kernels this work.
  struct Recipe {
    PassShape pass;
    std::optional<Work> attention;  // Each is empty if the pass has it right.
    std::optional<Work> experts;
  };

  // `draft` may be null. Both models must outlive it.
  ModelCost(ServedModel& model, const Stack& stack, ServedModel* draft, Tokens draft_tokens);

  IterationTime time(std::span<const BatchShape> batches) override;
  Recipe recipe_for(std::span<const BatchShape> batches);

 private:
  struct Point {
    Work attention;
    Work experts;
    double rest = 0;
    double network = 0;
    double launches = 0;
    std::span<const double> stage_shares;
  };
  enum class Curve : std::uint8_t { kPrompt, kPrefillTokens, kDecodeTokens, kContext };
  struct Estimate {
    Point point;
    Work decode_attention;  // A part of the point's.
    const BatchShape* fullest = nullptr;
    bool has_prompts = false;
    bool is_even = true;
  };

  const Point& simulated(PassShape shape);
  const Point& grid_point(Curve curve, unsigned index, Tokens at);
  Point interpolated(Curve curve, double at);
  Work prompt_attention(const BatchShape& batch);
  Work decode_attention(double sequences, double context);
  Estimate estimate(std::span<const BatchShape> batches);

  ServedModel& model_;
  Platform platform_;
  std::unique_ptr<ModelCost> draft_;
  Tokens draft_tokens_;
  Work least_decode_attention_;
  std::map<PassShape, std::pair<Point, std::vector<double>>> passes_;  // With their stages' shares.
  std::array<std::array<const Point*, 64>, 4> grid_{};                 // By curve.
};

}  // namespace etforge::serving
