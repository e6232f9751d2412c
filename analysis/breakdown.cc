#include "etforge/analysis/breakdown.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/cost/network_costs.h"

namespace etforge {
namespace {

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

// In a ring, the members of a block use all of their links to leave it. A direct exchange loads
// each member's own link.
double bandwidth_of_links(const Group& group, Rank rank, CollectiveKind kind,
                          const System& system) {
  const Shape shape = system.shape();
  const std::size_t outermost = shape.outermost_of(group, rank);
  std::vector<Rank> members_by_dimension(outermost + 1);
  for (const Rank member : group.members(rank)) {
    if (member != rank)
      ++members_by_dimension.at(std::min(shape.outermost_between(rank, member), outermost));
  }
  double least = 0;
  Rank inside = 1;
  for (std::size_t i = 0; i <= outermost; ++i) {
    if (members_by_dimension[i] == 0) continue;
    const double bandwidth =
        system.network[i].link.bandwidth * (is_direct_exchange(kind) ? 1 : inside);
    least = least == 0 ? bandwidth : std::min(least, bandwidth);
    inside += members_by_dimension[i];
  }
  return least;
}

void count_collectives(const Simulation& simulation, const System& system, Breakdown& result) {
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
      if (total.count == 0)
        total.link_bandwidth = bandwidth_of_links(matching.catalogue()[group_class.ordinal],
                                                  group_class.members[0].rank, key.second, system);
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
        const CriticalPath path(simulation, last, result.time);
        result.critical_path = path.by_label(simulation);
        result.sharing = path.sharing;
        result.bounds = find_bounds(simulation, path, system);
        if (system.measured) result.unmeasured = time_by_unmeasured_key(simulation, path, system);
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
      [&] { count_collectives(simulation, system, result); },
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
    entry.add("link_bytes_per_second", sum.link_bandwidth * kNanosecondsPerSecond);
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
  if (unmeasured) {
    double share = 0;
    for (const auto& [key, part] : *unmeasured)
      share += static_cast<double>(part) / static_cast<double>(time);
    json.add("unmeasured_share", share);
    json.add("unmeasured", list_of(*unmeasured, "key"));
  }
  memory.add_to(json);
  json.add("stack", stack);
  return json;
}

}  // namespace etforge
