#include "etforge/analysis/bounds.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "etforge/cost/cost_model.h"
#include "etforge/trace/recorded_names.h"

namespace etforge {
namespace {

double mean_slowness(const Imperfections& imperfections, Rank rank) {
  const Pace pace = imperfections.pace_of(rank);
  return pace.slowness * (1 + pace.jitter / 200);
}

template <typename Key, typename Value>
Key key_of_largest(const std::map<Key, Value>& sums) {
  return sums.empty()
             ? Key()
             : std::ranges::max_element(sums, {}, &std::pair<const Key, Value>::second)->first;
}

std::string tier_name(std::size_t dimension, const System& system) {
  if (system.fabric && dimension > 0) return "the fabric " + system.fabric->name;
  return fmt::format("dimension {} ({:g} GB/s for each NPU)", dimension,
                     system.network[dimension].link.bandwidth);
}

std::optional<std::size_t> dimension_of(const Graph& graph, const Node& node, Rank rank,
                                        const Shape& shape) {
  if (node.is_collective()) return shape.outermost_of(graph.groups[node.link], rank);
  if (node.is_message()) return shape.outermost_between(rank, graph.peers[node.link].of(rank));
  return std::nullopt;
}

// Returns the key of the constant that decides a modelled node's time, or nothing if a table does.
std::string deciding_key(const Graph& graph, const Node& node, Rank rank, const System& system) {
  if (node.is_memory()) return "remote_memory.bandwidth";
  if (const std::optional<std::size_t> dimension = dimension_of(graph, node, rank, system.shape()))
    return system.fabric && *dimension > 0 ? "fabric"
                                           : fmt::format("network.{}.bandwidth", *dimension);
  const Annotations notes = Annotations::decode(graph.extras(node));
  if (system.kernels && kernel_time(graph, node, notes, system).basis != Basis::kFormula) return "";
  if (notes.op == OperatorClass::kOther)
    return node.flops > 0 ? "device.efficiency.matmul" : "device.efficiency.memory";
  return fmt::format("device.efficiency.{}", is_matrix(notes.op) && notes.dtype >= DataType::kFp8
                                                 ? "narrow"
                                                 : name_of(notes.op));
}

// Sums the steps of a critical path by bound.
class BoundSums {
 public:
  BoundSums(const Simulation& simulation, const System& system)
      : matching_(*simulation.matching),
        system_(system),
        shape_(system.shape()),
        loads_(matching_, system.imperfections) {}

  void add(const CriticalPath::Step& step) {
    const Rank rank = matching_.first_rank(step.at.rank_class);
    const Graph& graph = matching_.graph(step.at.rank_class);
    const Node& node = graph.nodes[step.at.node];
    const Bound bound =
        node_bounds_.try_emplace(&graph, graph, system_.device).first->second.of(node);
    const auto time = static_cast<double>(step.time);
    if (bound == Bound::kHost && graph.name(node) == kStartOffset) {
      add_lateness(rank, time);
    } else if (bound == Bound::kNetwork) {
      sum_of(bound) += time;
      has_messages_ = has_messages_ || node.is_message();
      if (const std::optional<std::size_t> dimension = dimension_of(graph, node, rank, shape_))
        by_dimension_[*dimension] += time;
    } else if (bound == Bound::kHost || node.is_memory()) {
      sum_of(bound) += time;
    } else {
      add_kernel(rank, node, bound, time);
    }
  }

  Bounds finish(Nanoseconds launching) {
    // A path with more work than a rank has went through ranks that waited for one another.
    const double excess = usual_work_ > loads_.median ? 1 - loads_.median / usual_work_ : 0;
    for (const Bound bound : {Bound::kCompute, Bound::kMemory}) {
      const double moved = excess * sum_of(bound);
      sum_of(bound) -= moved;
      sum_of(has_messages_ ? Bound::kBubble : Bound::kStraggler) += moved;
    }
    sum_of(Bound::kHost) += static_cast<double>(launching);
    Bounds bounds{.late_rank = key_of_largest(by_late_rank_)};
    if (!by_dimension_.empty()) bounds.tier = tier_name(key_of_largest(by_dimension_), system_);
    std::ranges::transform(sums_, bounds.times.begin(),
                           [](double sum) { return std::llround(sum); });
    return bounds;
  }

 private:
  double& sum_of(Bound bound) { return sums_.at(static_cast<std::size_t>(bound)); }

  void add_lateness(Rank rank, double time) {
    sum_of(Bound::kStraggler) += time;
    by_late_rank_[rank] += time;
  }

  // On a rank with more to compute than the median one, that share of each kernel is lateness.
  void add_kernel(Rank rank, const Node& node, Bound bound, double time) {
    const double slowness = mean_slowness(system_.imperfections, rank);
    const double load = slowness * loads_.by_graph[matching_.set().graph_of[rank]];
    const double usual = load > loads_.median && loads_.median > 0 ? loads_.median / load : 1;
    add_lateness(rank, (1 - usual) * time);
    sum_of(bound) += usual * time;
    usual_work_ += usual * slowness * static_cast<double>(node.duration);
  }

  const Matching& matching_;
  const System& system_;
  Shape shape_;
  KernelLoads loads_;
  std::map<const Graph*, NodeBounds> node_bounds_;
  std::array<double, kBounds> sums_{};
  std::map<std::size_t, double> by_dimension_;
  std::map<Rank, double> by_late_rank_;
  double usual_work_ =
      0;  // Of the path's kernels, without lateness and without transfers beside them.
  bool has_messages_ = false;
};

}  // namespace

std::string_view name_of(Bound bound) {
  static constexpr std::array<std::string_view, kBounds> kNames = {
      "host", "compute", "memory", "network", "bubble", "straggler"};
  return kNames.at(static_cast<std::size_t>(bound));
}

double Bounds::share_of(Bound bound) const {
  return static_cast<double>(of(bound)) /
         std::max(std::accumulate(times.begin(), times.end(), 0.0), 1.0);
}

// A bubble or a late rank only multiplies the kernels' time, so it is named before it outgrows
// them.
Bound Bounds::chief() const {
  constexpr double kNotableWait = 0.25;
  const Bound kernels = of(Bound::kMemory) > of(Bound::kCompute) ? Bound::kMemory : Bound::kCompute;
  const Bound waiting =
      of(Bound::kBubble) > of(Bound::kStraggler) ? Bound::kBubble : Bound::kStraggler;
  const Bound outside = of(Bound::kHost) > of(Bound::kNetwork) ? Bound::kHost : Bound::kNetwork;
  if (share_of(waiting) >= kNotableWait && of(waiting) >= of(outside)) return waiting;
  return of(outside) > of(kernels) ? outside : kernels;
}

std::string Bounds::sentence(std::optional<Nanoseconds> without_host) const {
  static constexpr std::array<std::string_view, kBounds> kSubjects = {
      "The host",   "Compute", "Memory bandwidth", "The network", "The pipeline's bubble",
      "A late rank"};
  const Bound bound = chief();
  if (of(bound) == 0) return "The step takes no time.";
  std::string detail;
  if (bound == Bound::kNetwork && !tier.empty()) detail = ", most of it in " + tier;
  if (bound == Bound::kStraggler) detail = fmt::format(", most of it from rank {}", late_rank);
  if (bound == Bound::kHost && without_host)
    detail = "; without it, the step takes " + format_time(*without_host);
  return fmt::format("{} bounds the step, with {:.0f}% of the critical path{}.",
                     kSubjects.at(static_cast<std::size_t>(bound)), 100 * share_of(bound), detail);
}

Bounds find_bounds(const Simulation& simulation, const CriticalPath& path, const System& system) {
  BoundSums sums(simulation, system);
  for (const CriticalPath::Step& step : path.steps) sums.add(step);
  return sums.finish(path.launching);
}

std::map<std::string, Nanoseconds> time_by_unmeasured_key(const Simulation& simulation,
                                                          const CriticalPath& path,
                                                          const System& system) {
  std::map<std::string, Nanoseconds> times;
  if (!system.measured) return times;
  if (path.launching > 0) times["device.host"] = path.launching;
  for (const auto& [at, time] : path.steps) {
    const Graph& graph = simulation.matching->graph(at.rank_class);
    const Node& node = graph.nodes[at.node];
    if (has_own_time(node)) continue;
    const std::string key =
        deciding_key(graph, node, simulation.matching->first_rank(at.rank_class), system);
    if (!key.empty() && std::ranges::count(*system.measured, key) == 0) times[key] += time;
  }
  return times;
}

// A kernel is bound by memory if it lies to the left of the ridge of the device's roofline.
Bound NodeBounds::of(const Node& node) {
  const NodeRoles::Role role = roles_.of(node);
  if (role == NodeRoles::kHost) return Bound::kHost;
  if (role == NodeRoles::kTransfer) return node.is_memory() ? Bound::kMemory : Bound::kNetwork;
  if (node.bytes == 0) return Bound::kCompute;
  const double peak = device_.peak(annotations_.of(node).dtype);
  return static_cast<double>(node.bytes) * peak >=
                 static_cast<double>(node.flops) * device_.memory_bandwidth
             ? Bound::kMemory
             : Bound::kCompute;
}

KernelLoads::KernelLoads(const Matching& matching, const Imperfections& imperfections) {
  const TraceSet& set = matching.set();
  for (const Graph& graph : set.graphs) {
    const NodeRoles roles(graph);
    Nanoseconds sum = 0;
    for (const Node& node : graph.nodes)
      sum += roles.of(node) == NodeRoles::kKernel ? node.duration : 0;
    by_graph.push_back(static_cast<double>(sum));
  }
  // Ranks without kernels, such as stand-ins, are no measure for the others.
  std::vector<std::pair<double, std::size_t>> loads;
  std::size_t ranks = 0;
  for (ClassIndex rank_class = 0; rank_class < matching.classes(); ++rank_class) {
    const Rank rank = matching.first_rank(rank_class);
    const double load = mean_slowness(imperfections, rank) * by_graph[set.graph_of[rank]];
    if (load == 0) continue;
    loads.emplace_back(load, matching.ranks(rank_class).size());
    ranks += loads.back().second;
  }
  std::ranges::sort(loads);
  std::size_t seen = 0;
  for (const auto& [load, count] : loads) {
    if (2 * seen < ranks) median = load;
    seen += count;
  }
}

}  // namespace etforge
