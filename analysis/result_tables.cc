#include "etforge/analysis/result_tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/analysis/rank_time.h"
#include "etforge/base/cancellation.h"
#include "etforge/base/output/csv.h"
#include "etforge/base/parallel.h"

namespace etforge {
namespace {

void add_node_rows(const Graph& graph, Rank rank, std::string& text) {
  NodeRoles roles(graph);
  AnnotationCache annotations(graph);
  std::vector<NodeId> parents;
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const Node& node = graph.nodes[index];
    const Annotations& notes = annotations.of(node);
    parents.clear();
    for (const Dependency edge : graph.parents(index))
      parents.push_back(graph.nodes[edge.parent()].id);
    const auto cell = [](bool is_known, auto number) {
      return is_known ? fmt::to_string(number) : "";
    };
    fmt::format_to(std::back_inserter(text), "{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n", rank,
                   node.id, csv_cell(std::string(graph.name(node))), name_of(node.type),
                   roles.class_of(node), notes.pass == Pass::kNone ? "" : name_of(notes.pass),
                   csv_cell(std::string(notes.stream)), csv_cell(std::string(notes.axis)),
                   cell(node.duration > 0 || !is_transfer(node), node.duration),
                   cell(!notes.is_amount_unknown, node.flops),
                   cell(!notes.is_amount_unknown, node.bytes),
                   node.is_collective() ? fmt::to_string(graph.groups[node.link].size()) : "",
                   node.is_message() ? fmt::to_string(graph.peers[node.link].of(rank)) : "",
                   fmt::join(parents, " "));
  }
}

}  // namespace

std::string ranks_csv(const Simulation& simulation, Nanoseconds run_time) {
  std::vector<std::string> by_class(simulation.matching->classes());
  parallel_for(by_class.size(), [&](std::size_t i) {
    const RankTime time = split_rank_time(simulation, i);
    by_class[i] = fmt::format("{},{},{},{},{}", simulation.end_of(i), time.compute, time.exposed,
                              run_time - time.compute - time.exposed,
                              fmt::join(split_idle_time(simulation, i, run_time), ","));
  });
  std::string text = "rank,finish_ns,compute_ns,exposed_comm_ns,idle_ns";
  for (const std::string& cause : all_names<IdleCause>(kIdleCauses))
    text += ",idle_" + cause + "_ns";
  text += '\n';
  for (Rank rank = 0; rank < simulation.set->working_npus(); ++rank)
    fmt::format_to(std::back_inserter(text), "{},{}\n", rank,
                   by_class[simulation.matching->folding().class_of[rank]]);
  return text;
}

std::string nodes_csv(const TraceSet& set, std::span<const Rank> ranks, const Limits& limits) {
  // About twice a row, since a growing string holds that much.
  constexpr Total kBytesOfRow = 128;
  Total bytes = 0;
  for (const Rank rank : ranks) bytes += kBytesOfRow * set.graph(rank).size();
  if (bytes > limits.max_memory)
    exceed_limit(fmt::format("a table of all these ranks' nodes takes about {}; --rank chooses one",
                             format_bytes(bytes)),
                 "max_memory", limits.max_memory);
  std::string text =
      "rank,id,name,type,class,pass,stream,axis,duration_ns,flops,bytes,group_size,peer,parents\n";
  for (const Rank rank : ranks) {
    check_cancelled();
    add_node_rows(set.graph(rank), rank, text);
  }
  return text;
}

}  // namespace etforge
