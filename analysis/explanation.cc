#include "etforge/analysis/explanation.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/parallel.h"
#include "etforge/trace/recorded_names.h"

namespace etforge {
namespace {

using Items = std::vector<Explanation::Item>;

// The share of the recorded ranks that each class has, divided by the number of steps.
std::vector<double> weights_of_classes(const FinishedRun& run) {
  const Matching& matching = *run.simulation.matching;
  const std::vector<Rank> recorded = recorded_ranks_by_graph(matching.set());
  std::vector<double> weights(matching.classes());
  double ranks = 0;
  for (ClassIndex i = 0; i < matching.classes(); ++i) {
    if (recorded[matching.set().graph_of[matching.first_rank(i)]] > 0)
      weights[i] = static_cast<double>(matching.ranks(i).size());
    ranks += weights[i];
  }
  for (double& weight : weights)
    weight /= std::max(ranks, 1.0) * static_cast<double>(run.breakdown.steps());
  return weights;
}

template <typename Entry>
void keep_largest(std::vector<Entry>& entries, double Entry::* size, std::size_t top) {
  std::erase_if(entries, [&](const Entry& entry) { return entry.*size == 0; });
  std::ranges::stable_sort(entries, std::greater(), size);
  if (entries.size() > top) entries.resize(top);
}

Items sum_items(const FinishedRun& run, NodeRoles::Role role, Grouping grouping,
                std::span<const double> weights) {
  const Matching& matching = *run.simulation.matching;
  Items items;
  std::unordered_map<std::string_view, std::size_t> places;
  std::unordered_map<std::string, std::size_t> places_without_indices;
  for (ClassIndex rank_class = 0; rank_class < matching.classes(); ++rank_class) {
    const Graph& graph = matching.graph(rank_class);
    NodeRoles roles(graph);
    double weight = weights[rank_class];
    if (grouping == Grouping::kRank) {
      const std::span<const Rank> ranks = matching.ranks(rank_class);
      items.push_back({format_ranks({ranks.begin(), ranks.end()})});
      weight = 1 / static_cast<double>(run.breakdown.steps());
    }
    for (NodeIndex index = 0; index < graph.size(); ++index) {
      const Node& node = graph.nodes[index];
      if (roles.of(node) != role) continue;
      const std::string_view name = operator_name(graph.name(node));
      std::size_t place = items.size() - 1;
      if (grouping != Grouping::kRank) {
        const std::string_view key = grouping == Grouping::kName ? name : roles.class_of(node);
        const auto [known, is_new] = places.try_emplace(key);
        if (is_new) {
          const std::string shown = without_indices(key);
          known->second = places_without_indices.try_emplace(shown, items.size()).first->second;
          if (known->second == items.size()) items.push_back({shown});
        }
        place = known->second;
      }
      const NodeTimes& times = run.simulation.times[rank_class][index];
      items[place].time += weight * static_cast<double>(times.end - times.start);
      if (name == graph.name(node)) items[place].calls += weight;
    }
  }
  return items;
}

std::vector<Explanation::Latecomer> find_latecomers(const FinishedRun& run) {
  const Matching& matching = *run.simulation.matching;
  std::vector<Explanation::Latecomer> by_class(matching.classes());
  for (const Matching::GroupClass& group_class : matching.group_classes()) {
    if (group_class.members.size() < 2) continue;
    std::vector<std::pair<Nanoseconds, ClassIndex>> arrivals;
    for (std::size_t call = 0; call < group_class.members[0].calls.size(); ++call) {
      arrivals.clear();
      for (const Matching::GroupClass::Member& member : group_class.members)
        arrivals.emplace_back(
            run.simulation.times.of({member.rank_class, member.calls[call]}).start,
            member.rank_class);
      std::ranges::partial_sort(arrivals, arrivals.begin() + 2, std::greater());
      const Nanoseconds wait = arrivals[0].first - arrivals[1].first;
      if (wait == 0) continue;
      Explanation::Latecomer& last = by_class[arrivals[0].second];
      ++last.calls;
      last.wait += static_cast<double>(wait) / static_cast<double>(run.breakdown.steps());
    }
  }
  for (ClassIndex i = 0; i < matching.classes(); ++i)
    by_class[i].ranks.assign(matching.ranks(i).begin(), matching.ranks(i).end());
  return by_class;
}

Json items_json(const Items& items) {
  Json list = Json::array();
  for (const auto& [name, calls, time] : items)
    list.push(Json::object({{"name", name}, {"calls", calls}, {"time_ns", std::llround(time)}}));
  return list;
}

}  // namespace

std::string_view name_of(Grouping grouping) {
  static constexpr std::array<std::string_view, kGroupings> kNames = {"name", "class", "rank"};
  return kNames.at(static_cast<std::size_t>(grouping));
}

Explanation::Explanation(const FinishedRun& run, Grouping grouping, std::size_t top)
    : latecomers(find_latecomers(run)) {
  // A smaller bound is not worth a simulation.
  constexpr double kLeastShare = 0.001;
  const Bounds& bounds = run.breakdown.bounds;
  for (unsigned i = 0; i < kBounds; ++i) {
    const auto bound = static_cast<Bound>(i);
    if (bounds.share_of(bound) >= kLeastShare)
      gains.push_back({bound, bounds.share_of(bound), run.step_time_without(bound)});
  }
  keep_largest(gains, &Gain::share, kBounds);

  const std::vector<double> weights = weights_of_classes(run);
  kernels = sum_items(run, NodeRoles::kKernel, grouping, weights);
  // The host's operators are all of one class.
  host_operators = sum_items(run, NodeRoles::kHost,
                             grouping == Grouping::kClass ? Grouping::kName : grouping, weights);
  keep_largest(kernels, &Item::time, top);
  keep_largest(host_operators, &Item::time, top);
  keep_largest(latecomers, &Latecomer::wait, top);

  std::vector<std::array<Nanoseconds, kIdleCauses>> by_class(weights.size());
  parallel_for(by_class.size(), [&](std::size_t i) {
    by_class[i] = split_idle_time(run.simulation, i, run.breakdown.time);
  });
  for (std::size_t i = 0; i < by_class.size(); ++i) {
    for (unsigned cause = 0; cause < kIdleCauses; ++cause)
      idle.at(cause) += weights[i] * static_cast<double>(by_class[i].at(cause));
  }
}

void Explanation::add_to(Json& json) const {
  Json bounds = Json::array();
  for (const Gain& gain : gains)
    bounds.push(Json::object({{"bound", name_of(gain.bound)},
                              {"share", gain.share},
                              {"step_time_without_ns", gain.time_without}}));
  json.add("bounds", std::move(bounds));
  json.add("kernels", items_json(kernels));
  json.add("host_operators", items_json(host_operators));
  Json late = Json::array();
  for (const Latecomer& each : latecomers)
    late.push(Json::object({{"ranks", Json::array(each.ranks)},
                            {"calls", each.calls},
                            {"wait_ns", std::llround(each.wait)}}));
  json.add("late_ranks", std::move(late));
  Json causes = Json::array();
  for (unsigned i = 0; i < kIdleCauses; ++i)
    causes.push(Json::object(
        {{"cause", name_of(static_cast<IdleCause>(i))}, {"time_ns", std::llround(idle.at(i))}}));
  json.add("idle_by_cause", std::move(causes));
}

}  // namespace etforge
