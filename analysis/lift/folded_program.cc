#include "etforge/analysis/lift/folded_program.h"

#include <algorithm>
#include <functional>
#include <span>
#include <unordered_map>

namespace etforge::lift {
namespace {

struct LayerLoop {
  const Repeat* loop;
  std::vector<std::size_t> starts;  // Its first step, in each round of the loops around it.
  std::size_t layers;
};

class LayerFinder {
 public:
  LayerFinder(std::span<const Step> steps, std::span<const std::uint32_t> items)
      : steps_(steps), items_(items) {}

  // A layer is an innermost loop with several different products.
  void search(const std::vector<Repeat>& parts, const std::vector<std::size_t>& bases) {
    for (auto part = parts.begin(); part != parts.end(); ++part) {
      if (!part->is_loop()) continue;
      std::vector<std::size_t> starts;
      std::vector<std::size_t> rounds;
      for (const std::size_t base : bases) {
        starts.push_back(base + part->offset);
        for (std::size_t i = 0; i < part->count; ++i)
          rounds.push_back(starts.back() + i * part->length);
      }
      const std::size_t before = found.size();
      search(part->body, rounds);
      if (found.size() > before || products_in(starts[0], starts[0] + part->length).size() < 2)
        continue;
      const auto loose_before =
          std::find_if(std::reverse_iterator(part), parts.rend(), std::mem_fn(&Repeat::is_loop)) -
          std::reverse_iterator(part);
      const auto loose_after =
          std::find_if(part + 1, parts.end(), std::mem_fn(&Repeat::is_loop)) - (part + 1);
      const std::size_t layers =
          part->count + rounds_beside(*part, starts[0], loose_before, loose_after);
      found.push_back({&*part, std::move(starts), layers});
    }
  }

  std::vector<LayerLoop> found;

 private:
  std::map<std::uint32_t, std::size_t> products_in(std::size_t begin, std::size_t end) const {
    std::map<std::uint32_t, std::size_t> counts;
    for (std::size_t i = begin; i < std::min(end, steps_.size()); ++i) {
      if (steps_[i].kernel.matrix_flops > 0) ++counts[items_[i]];
    }
    return counts;
  }

  // The first or the last layer often differs in a small kernel, and so stands beside the loop.
  // The last two arguments count the kernels on each side that are in no loop.
  std::size_t rounds_beside(const Repeat& loop, std::size_t start, std::size_t loose_before,
                            std::size_t loose_after) const {
    const std::size_t end = start + loop.length * loop.count;
    const std::size_t reach = loop.length + loop.length / 2;
    const std::map<std::uint32_t, std::size_t> products = products_in(start, start + loop.length);
    std::map<std::uint32_t, std::size_t> before =
        products_in(start - std::min(loose_before, reach), start);
    std::map<std::uint32_t, std::size_t> after =
        products_in(end, end + std::min(loose_after, reach));
    std::size_t rounds = 2;
    for (const auto& [item, count] : products)
      rounds = std::min(rounds, (before[item] + after[item]) / count);
    return rounds;
  }

  std::span<const Step> steps_;
  std::span<const std::uint32_t> items_;
};

template <typename Amount>
double sum_over(std::span<const Step> steps, Amount Statement::* amount) {
  double sum = 0;
  for (const Step& step : steps) {
    sum += static_cast<double>(step.kernel.*amount);
    for (const Statement& statement : step.after) sum += static_cast<double>(statement.*amount);
  }
  return sum;
}

// Returns the sum over all layers, in all rounds of the loops around them. What follows the last
// kernel is not the layers' own.
template <typename Amount>
double sum_in(const LayerLoop& each, std::span<const Step> steps, Amount Statement::* amount) {
  const Repeat& loop = *each.loop;
  double sum = 0;
  for (const std::size_t start : each.starts) {
    const std::span<const Step> inside = steps.subspan(start, loop.length * loop.count);
    sum += sum_over(inside.first(inside.size() - 1), amount) +
           static_cast<double>(inside.back().kernel.*amount);
  }
  return sum * static_cast<double>(each.layers) / static_cast<double>(loop.count);
}

// The gradients give the number of all weights, in four bytes each if there are enough for that.
// Without them, the embeddings cannot be counted.
double share_of_weights(std::span<const Step> steps, const std::vector<LayerLoop>& loops,
                        std::uint64_t training_steps) {
  double in_one_pass = 0;
  double in_all_passes = 0;
  double reductions = 0;
  for (const LayerLoop& each : loops) {
    const double weights = sum_in(each, steps, &Statement::weights);
    in_one_pass = std::max(in_one_pass, weights / static_cast<double>(each.starts.size()));
    in_all_passes += weights;
    for (const std::size_t start : each.starts) {
      if (sum_in({each.loop, {start}, each.layers}, steps, &Statement::gradients) > 0) ++reductions;
    }
  }
  const double gradients = sum_over(steps, &Statement::gradients) /
                           std::max(reductions, static_cast<double>(training_steps));
  const double all = gradients / (gradients >= 4 * in_one_pass ? 4 : 2);
  return all >= std::max(in_one_pass, 1.0)
             ? in_one_pass / all
             : in_all_passes / std::max(sum_over(steps, &Statement::weights), 1.0);
}

}  // namespace

FoldedProgram::FoldedProgram(std::vector<Step> rank_steps, std::uint64_t training_steps)
    : steps(std::move(rank_steps)) {
  const std::span<const Step> kernels = std::span(steps).subspan(1);
  std::unordered_map<std::string_view, std::uint32_t> numbers;
  std::vector<std::uint32_t> items;
  for (const Step& step : kernels)
    items.push_back(numbers.try_emplace(step.kernel.text, numbers.size()).first->second);
  parts = find_repeats(items);

  LayerFinder finder(kernels, items);
  finder.search(parts, {0});
  std::vector<LayerLoop>& loops = finder.found;
  if (loops.empty()) return;
  const auto flops_of = [&](const LayerLoop& each) {
    return sum_in(each, kernels, &Statement::matrix_flops);
  };
  const std::size_t count = std::ranges::max(loops, {}, flops_of).layers;
  // A loop with messages inside it is over micro-batches.
  const auto is_other = [&](const LayerLoop& each) {
    return each.layers != count || sum_in(each, kernels, &Statement::is_message) > 0;
  };
  // Where much of the work repeats in another way, or not at all, another count would give a wrong
  // job.
  constexpr double kMostInOtherLoops = 0.05;
  constexpr double kLeastInLayers = 0.3;
  double in_layers = 0;
  double in_others = 0;
  for (const LayerLoop& each : loops) (is_other(each) ? in_others : in_layers) += flops_of(each);
  const double all = sum_over(kernels, &Statement::matrix_flops);
  if (in_others > kMostInOtherLoops * all || in_layers < kLeastInLayers * all) return;
  std::erase_if(loops, is_other);
  layers = count;
  for (const LayerLoop& each : loops) {
    layer_loops[each.loop] = count - each.loop->count;
    layers_reduce = layers_reduce || sum_in(each, kernels, &Statement::gradients) > 0;
    layers_gather = layers_gather || sum_in(each, kernels, &Statement::gathered) > 0;
  }
  weights_in_layers = share_of_weights(kernels, loops, training_steps);
}

}  // namespace etforge::lift
