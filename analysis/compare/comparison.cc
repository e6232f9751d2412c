#include "etforge/analysis/compare/comparison.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "etforge/analysis/compare/differences.h"
#include "etforge/analysis/compare/figures.h"
#include "etforge/analysis/without_bound.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/base/parallel.h"
#include "etforge/simulator_bridge/lowering/lowering_marks.h"
#include "etforge/trace/model_facts.h"
#include "etforge/verifier/verify.h"

namespace etforge {
namespace {

// An input as it was before any lowering, with its times if it can be run.
class Subject {
 public:
  Diagnostics take(Input& input, const SimulationOptions& options) {
    if (const std::optional<Provenance>& stored = input.set.provenance;
        stored && stored->is_single_file)
      only_rank_ = std::ranges::find_if(stored->files,
                                        [](const RankFile& file) { return !file.path.empty(); }) -
                   stored->files.begin();
    std::optional<Platform> platform;
    std::string obstacle = "it is one rank's file";
    try {
      if (!only_rank_ || input.num_npus() == 1) platform = input.platform();
    } catch (const Error& error) {
      obstacle = error.what();
    }
    if (platform) {
      simulation_ = simulate(std::move(input.set), *platform, options);
      const Diagnostic* fault = first_error(simulation_.findings);
      if (!fault) {
        system = platform->system.name;
        if (input.conversion) find_time_without_host(platform->system, options.folding);
        // The other warnings are about the traces, and do not bear on a comparison.
        Diagnostics warnings = simulation_.findings;
        std::erase_if(warnings, [](const Diagnostic& each) {
          return std::ranges::count(std::array{code::kKeptDurations, code::kIgnoredSetting,
                                               code::kSplitGroups, code::kBadSystem},
                                    each.code) == 0;
        });
        return warnings;
      }
      if (!simulation_.set) return {*fault};
      obstacle = fault->message;
    } else {
      simulation_.set = std::make_unique<TraceSet>(undo_lowering(std::move(input.set)));
    }
    // Calls can still be counted and put in order, if each rank is sound by itself.
    if (Diagnostics faults = check_ranks_alone(set(), issue_orders_.emplace(set()));
        !faults.empty())
      return faults;
    return {as_warning(
        {code::kNoTimes, "its times are left out, since it cannot be run: " + obstacle})};
  }

  const TraceSet& set() const { return *simulation_.set; }
  const IssueOrders& issue_orders() const {
    return issue_orders_ ? *issue_orders_ : simulation_.matching->issue_orders();
  }
  const Simulation* simulation() const { return issue_orders_ ? nullptr : &simulation_; }

  // Returns the ranks that the recording has.
  std::vector<Rank> ranks() const {
    const std::vector<Rank> recorded = recorded_ranks_by_graph(set());

    std::vector<Rank> present;
    for (Rank rank = 0; rank < set().num_npus(); ++rank) {
      if (recorded[set().graph_of[rank]] > 0 && only_rank_.value_or(rank) == rank)
        present.push_back(rank);
    }
    return present;
  }
  bool is_partial() const { return ranks().size() < set().num_npus() || only_rank_; }

  // Returns the stated steps, or counts the profiler's labels, which Chakra's converter keeps too.
  std::uint64_t steps() const {
    const Graph& graph = set().graph(ranks().at(0));
    if (const std::uint64_t stated = model_facts(graph).steps; stated > 0) return stated;
    return std::max<std::uint64_t>(
        std::ranges::count_if(graph.nodes,
                              [&](const Node& node) {
                                const std::string_view name = graph.name(node);
                                return name.starts_with("ProfilerStep#") && !name.ends_with(')');
                              }),
        1);
  }

  std::optional<Nanoseconds> without_host;
  std::string system;

 private:
  void find_time_without_host(const System& of_run, const FoldOptions& folding) {
    const Breakdown breakdown = break_down(simulation_, of_run);
    without_host =
        FinishedRun{simulation_, breakdown, of_run, folding}.step_time_without_bounding_host();
  }

  std::optional<Rank> only_rank_;  // If it is one file.
  Simulation simulation_;
  std::optional<IssueOrders> issue_orders_;  // Only if it did not run.
};

std::vector<Rank> common_ranks(const std::array<Subject, 2>& subjects, std::optional<Rank> only) {
  const std::array ranks = {subjects[0].ranks(), subjects[1].ranks()};
  std::vector<Rank> common;
  std::ranges::set_intersection(ranks[0], ranks[1], std::back_inserter(common));
  if (only) std::erase_if(common, [&](Rank rank) { return rank != *only; });
  if (common.empty()) {
    throw Error(code::kNothingToCompare,
                fmt::format("{}: A has {}, and B has {}",
                            only ? fmt::format("rank {} is not on both sides", *only)
                                 : "no rank is on both sides",
                            format_ranks(ranks[0]), format_ranks(ranks[1])));
  }
  return common;
}

// Reports the rank whose FLOPs differ most, since means can agree while single ranks do not.
void compare_rank_work(const std::array<Subject, 2>& subjects, Comparison& result) {
  if (subjects[0].set().num_npus() != subjects[1].set().num_npus() ||
      result.sides[0].profile.all_flops() == 0 || result.sides[1].profile.all_flops() == 0)
    return;
  const auto flops_of = [&](Rank rank) {
    const auto of_side = [&](std::size_t side) {
      return result.sides.at(side).profile.flops_by_graph[subjects.at(side).set().graph_of[rank]];
    };
    return Figure{"", Figure::Unit::kFlops, {of_side(0), of_side(1)}};
  };
  const Rank worst = std::ranges::max(result.ranks, {},
                                      [&](Rank rank) { return std::abs(flops_of(rank).change()); });
  Figure figure = flops_of(worst);
  figure.what = fmt::format("FLOPs on rank {}", worst);
  const double of_mean = result.work.empty() ? 0 : result.work[0].change();
  if (std::abs(figure.change()) <= 2 * std::abs(of_mean) + 1e-3) return;
  note_deviation(result.of_work_and_traffic, figure.change(), figure.what);
  if (std::optional<Difference> difference = describe_figure(Difference::Kind::kWork, figure)) {
    difference->ranks = {worst};
    result.differences.push_back(std::move(*difference));
  }
}

void compare_order(const std::array<Subject, 2>& subjects, Comparison& result) {
  const auto side = [&](std::size_t i) {
    const std::uint64_t steps =
        std::min(result.sides[0].profile.steps, result.sides[1].profile.steps);
    return OrderedSet{
        subjects.at(i).set(), subjects.at(i).issue_orders(),
        static_cast<double>(steps) / static_cast<double>(result.sides.at(i).profile.steps)};
  };
  for (const CallDifference& difference : compare_calls({side(0), side(1)}, result.ranks))
    result.differences.push_back(describe_calls(difference, result.ranks.size()));
}

}  // namespace

Comparison compare(std::array<Input, 2>& inputs, const std::array<std::string, 2>& names,
                   const ComparisonOptions& options) {
  Comparison result;
  std::array<Subject, 2> subjects;
  std::array<Diagnostics, 2> findings;
  parallel_for(2, [&](std::size_t i) {
    findings.at(i) = subjects.at(i).take(inputs.at(i), options.simulations.at(i));
  });
  for (std::size_t i = 0; i < 2; ++i) {
    for (Diagnostic& finding : findings.at(i)) finding.message.insert(0, names.at(i) + ": ");
    append(result.findings, std::move(findings.at(i)));
  }
  if (has_errors(result.findings)) return result;

  result.ranks = common_ranks(subjects, options.rank);
  result.is_partial = options.rank || subjects[0].is_partial() || subjects[1].is_partial();
  parallel_for(2, [&](std::size_t i) {
    const Subject& subject = subjects.at(i);
    const std::optional<std::uint64_t>& steps = options.steps.at(i);
    result.sides.at(i) = {names.at(i), subject.system, inputs.at(i).origin.parameters,
                          profile_of(subject.set(), subject.simulation(),
                                     result.is_partial ? result.ranks : subject.ranks(),
                                     steps ? *steps : subject.steps()),
                          subject.without_host};
  });
  result.differences = find_causes(result.sides[0], result.sides[1]);
  compare_work(result);
  compare_rank_work(subjects, result);
  compare_traffic(result);
  compare_order(subjects, result);
  compare_times(result);
  return result;
}

}  // namespace etforge
