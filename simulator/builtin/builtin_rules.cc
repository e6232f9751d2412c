#include "etforge/simulator/builtin/builtin_rules.h"

#include <algorithm>

#include "etforge/cost/network_costs.h"
#include "etforge/simulator/builtin/builtin_engine.h"
#include "etforge/simulator/group_traits.h"
#include "etforge/simulator/network/dimension_network.h"
#include "etforge/simulator/network/fabric_network.h"
#include "etforge/simulator/network/shared_link_traits.h"
#include "etforge/trace/duration.h"

namespace etforge {
namespace {

// Hashes, failures during the run, uneven all-to-alls, gathers and scatters load the links of like
// ranks differently.
bool can_fold_links(const TraceSet& set, const FabricSpec& spec) {
  const auto has_uneven = [](const Graph& graph) {
    return std::ranges::any_of(graph.nodes, [&](const Node& node) {
      return is_uneven(graph, node) || (node.is_collective() && is_star(node.kind));
    });
  };
  return !is_hashed(spec.routing) &&
         std::ranges::all_of(spec.faults,
                             [](const FabricSpec::Fault& fault) { return fault.from == 0; }) &&
         std::ranges::none_of(set.graphs, has_uneven);
}

using Networks = std::vector<std::unique_ptr<NetworkModel>>;

bool is_folded(const BuiltinJob& job) {
  return job.result.matching->classes() < job.result.matching->set().num_npus();
}

void fold_again(const FoldOptions& folding, Simulation& result) {
  const std::vector<Rank> sample = result.matching->folding().first_rank;
  result.matching =
      std::make_unique<Matching>(result.matching->set(), result.matching->issue_orders(), folding);
  if (!folding.fold) result.sample = sample;
}

Networks fold_onto_dimensions(const BuiltinJob& job) {
  FoldOptions folding = job.folding;
  if (is_folded(job) && separate_by_shared_links(job.result.matching->set(), job.system, folding))
    fold_again(folding, job.result);
  Networks networks;
  networks.push_back(dimension_network(*job.result.matching, job.system));
  return networks;
}

Networks fold_onto_fabric(std::span<const BuiltinJob> jobs) {
  const bool folds =
      std::ranges::any_of(jobs, is_folded) && std::ranges::all_of(jobs, [](const BuiltinJob& job) {
        return job.folding.fold && can_fold_links(job.result.matching->set(), *job.system.fabric);
      });
  std::vector<JobOnFabric> placed;
  placed.reserve(jobs.size());
  for (const BuiltinJob& job : jobs) {
    const TraceSet& set = job.result.matching->set();
    placed.push_back(
        {set, FabricPaths(job.system, set.num_npus(), job.folding.limits), job.folding});
    placed.back().folding.fold = folds;
  }
  const LinkClasses classes = folds ? fold_links(placed) : LinkClasses();
  Networks networks;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (is_folded(jobs[i])) fold_again(placed[i].folding, jobs[i].result);
    networks.push_back(fabric_network(*jobs[i].result.matching, jobs[i].system,
                                      std::move(placed[i].paths), classes));
  }
  return networks;
}

}  // namespace

FoldOptions builtin_folding(const TraceSet& set, const System& system, FoldOptions options) {
  const Rank pool_size = system.remote_memory.pool_size(system.shape());
  const bool has_pools = pool_size > 1 && std::ranges::any_of(set.graphs, uses_remote_memory);
  options.traits = [&system, pool_size, has_pools](Rank rank, Signature& signature) {
    if (has_pools) signature.push_back(rank / pool_size);
    system.imperfections.describe(rank, signature);
  };
  return system.fabric ? options : dimension_folding(set, system, std::move(options));
}

void run_builtin(std::span<const BuiltinJob> jobs) {
  const Networks networks =
      jobs[0].system.fabric ? fold_onto_fabric(jobs) : fold_onto_dimensions(jobs[0]);
  run_on_networks(jobs, networks);
}

}  // namespace etforge
