#include "etforge/serving/model_cost.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "etforge/driver/simulate.h"

namespace etforge::serving {
namespace {

// The batch for which attention is simulated at each context.
constexpr std::uint32_t kContextBatch = 16;

template <typename Operation>
Work combined(const Work& a, const Work& b, Operation operation) {
  return {operation(a.time, b.time), operation(a.flops, b.flops), operation(a.bytes, b.bytes)};
}
Work operator+(const Work& a, const Work& b) { return combined(a, b, std::plus()); }
Work excess_of(const Work& a, const Work& b) {
  return combined(a, b, [](double x, double y) { return std::max(x - y, 0.0); });
}
Work larger_of(const Work& a, const Work& b) {
  return combined(a, b, [](double x, double y) { return std::max(x, y); });
}

// The points 1, 2, 3, 4, 6, 8, 12 and so on have the indices 0, 2, 3, 4, 5, 6, 7. A chord between
// them misses the knee of a roofline by under 1%. A coarse grid has only the powers of two.
struct GridCell {
  unsigned index;
  Tokens at;
  unsigned next_index;
  Tokens next_at;
};
GridCell cell_of(Tokens tokens, bool is_coarse) {
  const unsigned power = std::bit_width(tokens) - 1;
  const Tokens low = Tokens{1} << power;
  const Tokens middle = low + low / 2;
  if (is_coarse || power == 0) return {2 * power, low, 2 * power + 2, 2 * low};
  if (tokens < middle) return {2 * power, low, 2 * power + 1, middle};
  return {2 * power + 1, middle, 2 * power + 2, 2 * low};
}

}  // namespace

KernelRole role_of(const Annotations& notes) {
  if (notes.op == OperatorClass::kAttention || notes.op == OperatorClass::kScan)
    return KernelRole::kAttention;
  return notes.is_grouped ? KernelRole::kExperts : KernelRole::kOther;
}

std::array<Work, kKernelRoles> work_by_role(const TraceSet& set, std::uint32_t stages) {
  std::array<Work, kKernelRoles> work{};
  const std::vector<std::vector<Rank>> ranks = set.ranks_by_graph();
  for (GraphIndex i = 0; i < set.graphs.size(); ++i) {
    const double weight = static_cast<double>(ranks[i].size()) * stages / set.num_npus();
    AnnotationCache annotations(set.graphs[i]);
    for (const Node& node : set.graphs[i].nodes) {
      if (!node.is_device_compute()) continue;
      Work& sum = work.at(static_cast<unsigned>(role_of(annotations.of(node))));
      sum = sum + Work{weight * static_cast<double>(node.duration),
                       weight * static_cast<double>(node.flops),
                       weight * static_cast<double>(node.bytes)};
    }
  }
  return work;
}

ModelCost::ModelCost(ServedModel& model, const Stack& stack, ServedModel* draft,
                     Tokens draft_tokens)
    : model_(model),
      platform_(model.platform()),
      draft_(draft ? std::make_unique<ModelCost>(*draft, stack, nullptr, 0) : nullptr),
      draft_tokens_(draft_tokens) {
  platform_.system.stack = stack;
  least_decode_attention_ = simulated({true, 1, 1}).attention;
}

const ModelCost::Point& ModelCost::simulated(PassShape shape) {
  if (const auto known = passes_.find(shape); known != passes_.end()) return known->second.first;
  const Simulation run = simulate(model_.graphs(shape), platform_, {});
  if (const Diagnostic* fault = first_error(run.findings)) throw Error(*fault);
  std::vector<Nanoseconds> ends = run.ends_by_rank();
  std::ranges::sort(ends);
  const auto total = static_cast<double>(std::max<Nanoseconds>(ends.back(), 1));
  const std::uint32_t stages = model_.stages();

  auto& [point, shares] = passes_[shape];
  const auto [attention, experts, other] = work_by_role(*run.set, stages);
  point.attention = attention;
  point.experts = experts;
  point.network = std::max(total - attention.time - experts.time - other.time, 0.0);
  point.rest = total - attention.time - experts.time - point.network;
  point.launches = run.set->graph(0).size();
  Nanoseconds before = 0;
  for (std::size_t stage = 1; stages > 1 && stage <= stages; ++stage) {
    const Nanoseconds end = ends[stage * ends.size() / stages - 1];
    shares.push_back(static_cast<double>(end - std::exchange(before, end)) / total);
  }
  point.stage_shares = shares;
  return point;
}

const ModelCost::Point& ModelCost::grid_point(Curve curve, unsigned index, Tokens at) {
  const Point*& point = grid_.at(static_cast<unsigned>(curve)).at(index);
  if (point) return *point;
  if (curve == Curve::kDecodeTokens) return *(point = &simulated({true, at, model_.longest()}));
  if (curve == Curve::kContext) return *(point = &simulated({true, kContextBatch, at}));
  return *(point = &simulated(model_.prefill_of(at)));
}

ModelCost::Point ModelCost::interpolated(Curve curve, double at) {
  // Below these, and along the context, the curves are all but straight.
  constexpr Tokens kFewSequences = 16;
  constexpr Tokens kFewTokens = 64;
  const bool is_length = curve == Curve::kPrompt || curve == Curve::kContext;
  at = std::clamp<double>(at, 1, is_length ? model_.longest() : kMostTokens);
  const auto tokens = static_cast<Tokens>(at);
  GridCell cell =
      cell_of(tokens, curve == Curve::kContext ||
                          tokens < (curve == Curve::kDecodeTokens ? kFewSequences : kFewTokens));
  if (is_length) cell.next_at = std::min(cell.next_at, model_.longest());
  const Point& low = grid_point(curve, cell.index, cell.at);
  if (at == cell.at) return low;
  const Point& high = grid_point(curve, cell.next_index, cell.next_at);
  const double share = (at - cell.at) / (cell.next_at - cell.at);
  const auto between = [&](double a, double b) { return a + share * (b - a); };
  return {combined(low.attention, high.attention, between),
          combined(low.experts, high.experts, between),
          between(low.rest, high.rest),
          between(low.network, high.network),
          low.launches,
          low.stage_shares};
}

// Beyond what its kernels cost at the least, it is a function of the batch times one of the
// context.
Work ModelCost::decode_attention(double sequences, double context) {
  const Work& least = least_decode_attention_;
  const auto beyond_least = [&](Curve curve, double at) {
    return excess_of(interpolated(curve, at).attention, least);
  };
  const Work shares = combined(
      beyond_least(Curve::kContext, context), beyond_least(Curve::kContext, model_.longest()),
      [](double own, double longest) { return longest > 0 ? own / longest : 1; });
  return least + combined(beyond_least(Curve::kDecodeTokens, sequences), shares, std::multiplies());
}

// Under a causal mask, a chunk's work is that of the prompt up to its end, less that up to its
// start.
Work ModelCost::prompt_attention(const BatchShape& batch) {
  const Work least = grid_point(Curve::kPrompt, 0, 1).attention;
  Work sum = least;
  for (const auto [cached, tokens] : batch.prompts) {
    const Work whole = interpolated(Curve::kPrompt, cached + tokens).attention;
    if (cached == 0) {
      sum = sum + excess_of(whole, least);
      continue;
    }
    // However short it is, it reads the cache once.
    sum = sum + larger_of(excess_of(whole, interpolated(Curve::kPrompt, cached).attention),
                          excess_of(decode_attention(1, cached + tokens), least_decode_attention_));
  }
  return sum;
}

ModelCost::Estimate ModelCost::estimate(std::span<const BatchShape> batches) {
  Estimate result{.fullest = &*std::ranges::max_element(batches, {}, &BatchShape::tokens)};
  Work attention;
  double all_tokens = 0;
  for (const BatchShape& batch : batches) {
    all_tokens += batch.tokens;
    result.is_even = result.is_even && batch.tokens == result.fullest->tokens;
    result.has_prompts = result.has_prompts || !batch.prompts.empty();
    const Work decoding =
        batch.decodes == 0
            ? Work()
            : decode_attention(batch.decodes, static_cast<double>(batch.contexts) / batch.decodes);
    const Work own = batch.prompts.empty() ? decoding : decoding + prompt_attention(batch);
    if (own.time <= attention.time) continue;
    attention = own;
    result.decode_attention = decoding;
  }
  const Curve curve = result.has_prompts ? Curve::kPrefillTokens : Curve::kDecodeTokens;
  result.point = interpolated(curve, result.fullest->tokens);
  result.point.attention = attention;
  if (!result.is_even)
    result.point.experts =
        interpolated(curve, all_tokens / static_cast<double>(batches.size())).experts;
  return result;
}

IterationTime ModelCost::time(std::span<const BatchShape> batches) {
  const Estimate found = estimate(batches);
  const Point& point = found.point;
  const Stack::Serving& host = platform_.system.stack.serving;
  const BatchShape& fullest = *found.fullest;
  IterationTime time{.stage_shares = point.stage_shares};
  TimeParts& parts = time.parts;
  const double compute = point.rest + point.experts.time + point.attention.time;
  parts.of(found.has_prompts ? TimePart::kPrefill : TimePart::kDecode) =
      compute - found.decode_attention.time;
  parts.of(TimePart::kAttention) = found.decode_attention.time;
  parts.of(TimePart::kNetwork) = point.network;
  parts.of(TimePart::kHost) = host.step_time + host.sequence_time * fullest.decodes;
  // No CUDA graph holds a step with prompts, so its devices may have to wait for their launches.
  if (found.has_prompts) {
    const double first_stage = (compute + point.network) / model_.stages();
    parts.of(TimePart::kHost) += std::max(host.launch_time * point.launches - first_stage, 0.0);
  }
  if (draft_ && fullest.decodes > 0) {
    const BatchShape one{{}, fullest.decodes, fullest.contexts, fullest.decodes};
    const Point drafted = draft_->estimate({&one, 1}).point;
    parts.of(TimePart::kDraft) = draft_tokens_ * (drafted.rest + drafted.experts.time +
                                                  drafted.attention.time + drafted.network);
  }
  return time;
}

ModelCost::Recipe ModelCost::recipe_for(std::span<const BatchShape> batches) {
  const Estimate found = estimate(batches);
  const BatchShape& fullest = *found.fullest;
  Recipe recipe{.pass = found.has_prompts
                            ? model_.prefill_of(fullest.tokens)
                            : PassShape{true, fullest.tokens,
                                        static_cast<Tokens>(fullest.contexts / fullest.decodes)}};
  const bool is_one_prompt =
      fullest.decodes == 0 && fullest.prompts.size() == 1 && fullest.prompts[0].cached == 0;
  if (batches.size() > 1 || !(is_one_prompt || fullest.tokens == fullest.decodes))
    recipe.attention = found.point.attention;
  if (!found.is_even) recipe.experts = found.point.experts;
  return recipe;
}

}  // namespace etforge::serving
