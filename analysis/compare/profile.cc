#include "etforge/analysis/compare/profile.h"

#include <algorithm>
#include <numeric>

#include "etforge/analysis/breakdown.h"
#include "etforge/trace/duration.h"

namespace etforge {
namespace {

void add_work(const Node& node, const Annotations& notes, double weight, Profile& profile) {
  const double flops = weight * static_cast<double>(node.flops);
  profile.flops.at(static_cast<std::size_t>(notes.op)) += flops;
  if (is_matrix(notes.op))
    profile.matrix_flops_by_dtype.at(static_cast<std::size_t>(notes.dtype)) += flops;
  if (notes.op != OperatorClass::kMatmul || notes.pass > Pass::kForward || notes.shape.size() != 4)
    return;
  const Profile::ProductShape shape = {notes.shape[0], notes.shape[1], notes.shape[2],
                                       notes.shape[3]};
  Profile::Products& products = profile.forward_products[shape];
  products.flops += flops;
  // A recorded product may be several kernels, which share its FLOPs.
  products.count +=
      flops / std::accumulate(shape.begin(), shape.end(), 2.0, [](double all, auto side) {
        return all * static_cast<double>(std::max<std::uint64_t>(side, 1));
      });
}

void add_graph(const Graph& graph, GraphIndex index, double weight, Profile& profile) {
  AnnotationCache annotations(graph);
  DeviceWork device_work(graph);
  Total all = 0;
  Total matrix = 0;
  for (const Node& node : graph.nodes) {
    if (has_own_time(node) && device_work.includes(node))
      profile.given_time += weight * static_cast<double>(node.duration);
    if (const std::optional<TransferKind> kind = TransferKind::of(graph, node)) {
      Profile::Traffic& traffic = profile.traffic[*kind];
      traffic.count += weight;
      traffic.has_unknown_size |= annotations.of(node).is_amount_unknown;
      traffic.bytes += weight * static_cast<double>(node.bytes);
    } else if (node.type == NodeType::kCompute && node.flops > 0) {
      const Annotations& notes = annotations.of(node);
      add_work(node, notes, weight, profile);
      all += node.flops;
      matrix += is_matrix(notes.op) ? node.flops : 0;
    }
  }
  profile.flops_by_graph[index] =
      static_cast<double>(matrix > 0 ? matrix : all) / static_cast<double>(profile.steps);
}

void add_times(const Simulation& simulation, ClassIndex rank_class, double weight,
               Profile::Times& sum) {
  const Graph& graph = simulation.matching->graph(rank_class);
  DeviceWork device_work(graph);
  AnnotationCache annotations(graph);
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const Node& node = graph.nodes[index];
    const NodeTimes& times = simulation.times[rank_class][index];
    if (device_work.includes(node)) {
      sum.by_class.at(static_cast<std::size_t>(annotations.of(node).op)) +=
          weight * static_cast<double>(times.end - times.start);
    } else if (node.is_collective() || node.type == NodeType::kSend || node.is_memory()) {
      sum.transfer +=
          weight * static_cast<double>(times.end - simulation.transfer_start({rank_class, index}));
    }
  }
}

// How many of `ranks` have each label.
std::vector<Rank> count_by_label(std::span<const Rank> ranks,
                                 const std::vector<std::uint32_t>& labels, std::size_t count) {
  std::vector<Rank> counts(count);
  for (const Rank rank : ranks) ++counts[labels[rank]];
  return counts;
}

Profile::Times times_of(const Simulation& simulation, std::span<const Rank> ranks, double steps) {
  const std::vector<Rank> counts = count_by_label(ranks, simulation.matching->folding().class_of,
                                                  simulation.matching->classes());
  Profile::Times times;
  std::pair<Nanoseconds, ClassIndex> last(-1, 0);
  for (ClassIndex rank_class = 0; rank_class < counts.size(); ++rank_class) {
    if (counts[rank_class] == 0) continue;
    add_times(simulation, rank_class,
              counts[rank_class] / (steps * static_cast<double>(ranks.size())), times);
    if (const Nanoseconds end = simulation.end_of(rank_class); end > last.first)
      last = {end, rank_class};
  }
  const RankTime parts = split_rank_time(simulation, last.second);
  times.step = static_cast<double>(last.first) / steps;
  times.compute = static_cast<double>(parts.compute) / steps;
  times.exposed = static_cast<double>(parts.exposed) / steps;
  return times;
}

}  // namespace

double Profile::all_flops() const { return std::reduce(flops.begin(), flops.end()); }

double Profile::matrix_flops() const {
  return std::reduce(matrix_flops_by_dtype.begin(), matrix_flops_by_dtype.end());
}

Profile profile_of(const TraceSet& set, const Simulation* simulation, std::span<const Rank> ranks,
                   std::uint64_t steps) {
  Profile profile{.num_npus = set.num_npus(),
                  .steps = steps,
                  .flops_by_graph = std::vector<double>(set.graphs.size())};
  const std::vector<Rank> counts = count_by_label(ranks, set.graph_of, set.graphs.size());
  const double shares = static_cast<double>(steps) * static_cast<double>(ranks.size());
  for (GraphIndex i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) add_graph(set.graphs[i], i, counts[i] / shares, profile);
  }
  if (simulation) profile.times = times_of(*simulation, ranks, static_cast<double>(steps));
  return profile;
}

}  // namespace etforge
