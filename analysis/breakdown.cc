#include "etforge/analysis/breakdown.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "etforge/base/parallel.h"

namespace etforge {
namespace {

using Endpoint = Matching::Endpoint;

std::string axis_name(const Node& node, const Annotations& notes) {
  if (node.is_memory() || node.stands_alone) return "remote memory";
  return notes.axis.empty() ? "(no axis)" : std::string(notes.axis);
}

// Walks back from the last node, each time to whatever it waited for last.
class CriticalPath {
 public:
  explicit CriticalPath(const Simulation& simulation)
      : simulation_(simulation), by_end_(simulation.times.size()) {}

  std::map<std::string, Nanoseconds> from(ClassIndex rank_class, Nanoseconds time) {
    // Nodes with the same extras have the same label, which is worked out once.
    std::map<std::tuple<GraphIndex, StringId, NodeType, CollectiveKind, bool>,
             std::pair<NodeIndex, Nanoseconds>>
        parts;
    Nanoseconds launching = 0;
    for (Endpoint at{rank_class, ended_at(rank_class, time)}; at.node != kNoNode;) {
      const Node& node = simulation_.matching->graph(at.rank_class).nodes[at.node];
      auto& [sample, sum] =
          parts[{simulation_.set->graph_of[simulation_.matching->first_rank(at.rank_class)],
                 node.extras, node.type, node.kind, node.on_host}];
      sample = at.node;
      at = waited_for(at);
      sum += time - times_of(at).start;
      launching += simulation_.times.host_wait(at);
      sharing_ += std::min(simulation_.sharing_delay(at), time - times_of(at).start);
      time = ready_time(at);
      at.node = predecessor(at);
    }
    std::map<std::string, Nanoseconds> labelled;
    if (launching > 0) labelled["host"] = launching;
    for (const auto& [key, part] : parts) {
      if (part.second > 0)
        labelled[label(simulation_.set->graphs[std::get<0>(key)], part.first)] += part.second;
    }
    return labelled;
  }

  Nanoseconds sharing() const { return sharing_; }

 private:
  NodeTimes times_of(Endpoint node) const { return simulation_.times.of(node); }

  Nanoseconds ready_time(Endpoint node) const {
    return times_of(node).start - simulation_.times.host_wait(node);
  }

  Endpoint waited_for(Endpoint at) const {
    if (simulation_.matching->graph(at.rank_class).nodes[at.node].type != NodeType::kRecv)
      return simulation_.last_to_come(at);
    const Endpoint send = simulation_.matching->partner_of(at.rank_class, at.node);
    return times_of(send).end == times_of(at).end && times_of(at).start < times_of(at).end ? send
                                                                                           : at;
  }

  // Returns the parent that ended at the node's start, or else the node that held its resource.
  NodeIndex predecessor(Endpoint at) {
    const Nanoseconds start = ready_time(at);
    if (start == 0) return kNoNode;
    for (const Dependency edge : simulation_.matching->graph(at.rank_class).parents(at.node)) {
      if (times_of({at.rank_class, edge.parent()}).end == start) return edge.parent();
    }
    return ended_at(at.rank_class, start);
  }

  // Returns the longest node that ends at `time`, or kNoNode if none of them took any time.
  NodeIndex ended_at(ClassIndex rank_class, Nanoseconds time) {
    auto& sorted = by_end_[rank_class];
    if (sorted.empty()) {
      for (NodeIndex index = 0; index < simulation_.times[rank_class].size(); ++index)
        sorted.emplace_back(times_of({rank_class, index}).end, times_of({rank_class, index}).start,
                            index);
      std::ranges::stable_sort(sorted);
    }
    const auto found =
        std::ranges::lower_bound(sorted, std::tuple(time, Nanoseconds{0}, NodeIndex{0}));
    return found != sorted.end() && std::get<0>(*found) == time && std::get<1>(*found) < time
               ? std::get<2>(*found)
               : kNoNode;
  }

  static std::string label(const Graph& graph, NodeIndex index) {
    const Node& node = graph.nodes[index];
    const Annotations notes = Annotations::decode(graph.extras(node));
    if (is_delay(node, notes)) return "delay";
    if (node.on_host && !is_transfer(node)) return "host";
    if (!is_transfer(node))
      return notes.op == OperatorClass::kOther ? "compute" : std::string(name_of(notes.op));
    if (!node.is_collective() && !node.is_message()) return axis_name(node, notes);
    const std::string kind(node.is_message() ? "send" : name_of(node.kind));
    return notes.axis.empty() ? kind : fmt::format("{} over {}", kind, notes.axis);
  }

  const Simulation& simulation_;
  Nanoseconds sharing_ = 0;
  std::vector<std::vector<std::tuple<Nanoseconds, Nanoseconds, NodeIndex>>> by_end_;
};

using CallsByForm = std::map<std::pair<StringId, CollectiveKind>, Breakdown::Calls>;

CallsByForm count_calls(const Simulation& simulation, const Matching::GroupClass& group_class) {
  const Matching& matching = *simulation.matching;
  const std::span<const NodeIndex> calls = group_class.members[0].calls;
  const Graph& graph = matching.graph(group_class.members[0].rank_class);
  Total ranks = 0;
  for (const Matching::GroupClass::Member& member : group_class.members)
    ranks += matching.ranks(member.rank_class).size();
  CallsByForm sums;
  std::vector<NodeTimes> times(group_class.members.size());
  for (std::size_t k = 0; k < calls.size(); ++k) {
    Breakdown::Calls& sum = sums[{graph.nodes[calls[k]].extras, graph.nodes[calls[k]].kind}];
    sum.count += ranks;
    Nanoseconds start = 0;
    for (std::size_t i = 0; i < times.size(); ++i) {
      times[i] =
          simulation.times.of({group_class.members[i].rank_class, group_class.members[i].calls[k]});
      start = std::max(start, times[i].start);
    }
    for (std::size_t i = 0; i < times.size(); ++i) {
      const Matching::GroupClass::Member& member = group_class.members[i];
      const std::uint64_t alike = matching.ranks(member.rank_class).size();
      sum.bytes += Total{alike} * matching.graph(member.rank_class).nodes[member.calls[k]].bytes;
      sum.time +=
          Total{alike} * static_cast<std::uint64_t>(std::max<Nanoseconds>(times[i].end - start, 0));
    }
  }
  return sums;
}

void count_collectives(const Simulation& simulation, Breakdown& result) {
  const Matching& matching = *simulation.matching;
  std::vector<CallsByForm> counted(matching.group_classes().size());
  parallel_for(counted.size(), [&](std::size_t i) {
    counted[i] = count_calls(simulation, matching.group_classes()[i]);
  });
  for (std::size_t i = 0; i < counted.size(); ++i) {
    const Matching::GroupClass& group_class = matching.group_classes()[i];
    const Graph& graph = matching.graph(group_class.members[0].rank_class);
    for (const auto& [key, sum] : counted[i]) {
      const Annotations notes = Annotations::decode(graph.strings[key.first]);
      Breakdown::Calls& total = result.collectives[{
          std::string(notes.axis), key.second, matching.catalogue()[group_class.ordinal].size()}];
      total.count += sum.count;
      total.bytes += sum.bytes;
      total.time += sum.time;
      if (!notes.is_amount_unknown) continue;
      total.unknown_sizes += sum.count;
      total.unknown_time += sum.time;
    }
  }
}

// How long a rank would take, on average, for the model's matrix FLOPs at the peak.
double time_at_peak(const TraceSet& set, const Device& device) {
  std::vector<std::array<Total, kDataTypes>> by_graph(set.graphs.size());
  parallel_for(by_graph.size(), [&](std::size_t i) {
    AnnotationCache annotations(set.graphs[i]);
    for (const Node& node : set.graphs[i].nodes) {
      if (node.flops == 0) continue;
      const Annotations& notes = annotations.of(node);
      if (!is_matrix(notes.op) || notes.pass == Pass::kRecompute) continue;
      // One of fused attention's five backward products repeats a forward one.
      const bool repeats = notes.op == OperatorClass::kAttention && notes.pass == Pass::kBackward;
      by_graph[i][static_cast<std::size_t>(notes.dtype)] +=
          repeats ? node.flops / 5 * 4 : node.flops;
    }
  });
  const std::vector<Rank> ranks = recorded_ranks_by_graph(set);
  double time = 0;
  for (std::size_t type = 0; type < kDataTypes; ++type) {
    Total flops = 0;
    for (std::size_t i = 0; i < ranks.size(); ++i) flops += by_graph[i][type] * ranks[i];
    if (device.peak_flops[type] > 0) time += static_cast<double>(flops) / device.peak_flops[type];
  }
  const Rank idle = set.num_npus() - set.working_npus();
  return time / std::max(std::accumulate(ranks.begin(), ranks.end(), 0.0) - idle, 1.0);
}

Json list_of(const std::map<std::string, Nanoseconds>& parts, std::string_view key) {
  Json list = Json::array();
  for (const auto& [name, time] : parts) list.push(Json::object({{key, name}, {"time_ns", time}}));
  return list;
}

}  // namespace

DeviceWork::DeviceWork(const Graph& graph)
    : is_on_host_(std::ranges::none_of(graph.nodes, &Node::is_device_compute)),
      annotations_(graph) {}

// Sweeps over the rank's timeline. Time in which transfers overlap goes to the first to begin.
RankTime split_rank_time(const Simulation& simulation, ClassIndex rank_class) {
  struct Span {
    Nanoseconds start;
    Nanoseconds end;
    NodeIndex node;
    auto operator<=>(const Span&) const = default;
  };
  const Graph& graph = simulation.matching->graph(rank_class);
  DeviceWork device_work(graph);
  std::vector<Span> computing;
  std::vector<Span> moving;
  RankTime result;
  AnnotationCache annotations(graph);
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const Node& node = graph.nodes[index];
    const NodeTimes& times = simulation.times[rank_class][index];
    // A transfer is not exposed while the device waits for the host anyway.
    const Nanoseconds host_wait = simulation.times.host_wait({rank_class, index});
    result.host_wait += host_wait;
    if (device_work.includes(node))
      computing.push_back({times.start - host_wait, times.end, index});
    if (is_transfer(node))
      moving.push_back({simulation.transfer_start({rank_class, index}), times.end, index});
  }
  // Sorts, and cuts away what an earlier span covers.
  const auto untangle = [](std::vector<Span>& spans) {
    if (!std::ranges::is_sorted(spans)) std::ranges::sort(spans);
    Nanoseconds covered = 0;
    for (Span& span : spans) {
      span.start = std::max(span.start, covered);
      span.end = std::max(span.end, span.start);
      covered = span.end;
    }
  };
  untangle(computing);
  untangle(moving);
  for (const Span& span : computing) {
    result.compute += span.end - span.start;
    result.slowdown +=
        std::max<Nanoseconds>(span.end - span.start - graph.nodes[span.node].duration, 0);
  }

  result.compute -= result.host_wait;
  result.slowdown -= result.host_wait;
  auto first = computing.begin();
  for (const Span& span : moving) {
    Nanoseconds exposed = span.end - span.start;
    while (first != computing.end() && first->end <= span.start) ++first;
    for (auto busy = first; busy != computing.end() && busy->start < span.end; ++busy)
      exposed -= std::min(span.end, busy->end) - std::max(span.start, busy->start);
    const Node& node = graph.nodes[span.node];
    if (exposed > 0) result.exposed_by_axis[axis_name(node, annotations.of(node))] += exposed;
    result.exposed += exposed;
  }
  return result;
}

bool is_transfer(const Node& node) {
  return (node.is_communication() || node.is_memory()) && !(node.on_host && node.stands_alone);
}

Breakdown break_down(const Simulation& simulation, const System& system) {
  const Device& device = system.device;
  const TraceSet& set = *simulation.set;
  Breakdown result{.num_npus = set.working_npus(),
                   .model = model_facts(set),
                   .memory = memory_use(set, system),
                   .stack = system.stack.name};
  ClassIndex last = 0;
  for (ClassIndex rank_class = 0; rank_class < simulation.matching->classes(); ++rank_class) {
    const Nanoseconds end = simulation.end_of(rank_class);
    if (end > result.time) last = rank_class;
    result.time = std::max(result.time, end);
  }
  result.last_rank = simulation.matching->first_rank(last);
  // Each task writes different fields of `result`, so they can run in parallel.
  const std::array<std::function<void()>, 4> parts = {
      [&] {
        CriticalPath path(simulation);
        result.critical_path = path.from(last, result.time);
        result.sharing = path.sharing();
      },
      [&] {
        RankTime own = split_rank_time(simulation, last);
        result.compute = own.compute;
        result.slowdown = own.slowdown;
        result.exposed = own.exposed;
        result.host_wait = own.host_wait;
        result.idle = result.time - own.compute - own.exposed;
        result.exposed_by_axis = std::move(own.exposed_by_axis);
      },
      [&] { count_collectives(simulation, result); },
      [&] {
        result.unknown_work = find_unknown_work(set);
        if (!device.stands_in_for.empty()) return;
        (result.unknown_work.nodes == 0 ? result.flop_utilisation : result.least_flop_utilisation) =
            time_at_peak(set, device) / std::max(static_cast<double>(result.time), 1.0);
      }};
  parallel_for(parts.size(), [&](std::size_t i) { parts[i](); });
  return result;
}

double bus_bandwidth(CollectiveKind kind, Rank members, const Breakdown::Calls& calls) {
  const Total time = calls.time - calls.unknown_time;
  if (time == 0) return 0;
  double factor = (members - 1.0) / members * (kind == CollectiveKind::kAllReduce ? 2 : 1);
  if (kind == CollectiveKind::kBroadcast || kind == CollectiveKind::kReduce) factor = 1;
  return factor * static_cast<double>(calls.bytes) / static_cast<double>(time);
}

double Breakdown::per_second(std::uint64_t per_step) const {
  return time == 0 ? 0
                   : static_cast<double>(per_step) * static_cast<double>(steps()) *
                         kNanosecondsPerSecond / static_cast<double>(time);
}

Json Breakdown::to_json() const {
  Json calls = Json::array();
  for (const auto& [key, sum] : collectives) {
    const auto& [axis, kind, members] = key;
    const bool has_sizes = sum.unknown_sizes < sum.count;
    Json entry = Json::object(
        {{"axis", axis}, {"kind", name_of(kind)}, {"group_size", members}, {"count", sum.count}});
    if (has_sizes) entry.add("bytes", sum.bytes);
    if (sum.unknown_sizes > 0) entry.add("unknown_sizes", sum.unknown_sizes);
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an entry has at least one call.
    entry.add("mean_time_ns", sum.time / sum.count);
    if (has_sizes)
      entry.add("bus_bytes_per_second", bus_bandwidth(kind, members, sum) * kNanosecondsPerSecond);
    calls.push(std::move(entry));
  }
  Json json = Json::object({{"num_npus", num_npus},
                            {"step_time_ns", time},
                            {"steps", steps()},
                            {"last_rank", last_rank},
                            {"compute_ns", compute},
                            {"exposed_comm_ns", exposed},
                            {"idle_ns", idle},
                            {"exposed_comm_by_axis", list_of(exposed_by_axis, "axis")},
                            {"critical_path", list_of(critical_path, "what")},
                            {"collectives", calls}});
  if (model.tokens > 0) json.add("tokens_per_second", per_second(model.tokens));
  if (model.samples > 0) json.add("samples_per_second", per_second(model.samples));
  if (flop_utilisation > 0) json.add("model_flop_utilisation", flop_utilisation);
  if (least_flop_utilisation > 0) json.add("least_flop_utilisation", least_flop_utilisation);
  if (unknown_work.nodes > 0) json.add("unknown_work", unknown_work.to_json());
  memory.add_to(json);
  json.add("stack", stack);
  return json;
}

}  // namespace etforge
