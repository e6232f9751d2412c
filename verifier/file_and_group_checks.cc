#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/trace/model_facts.h"
#include "etforge/verifier/graph_checks.h"

namespace etforge {
namespace {

Diagnostic bad_text_finding(const Graph& graph, const std::string& path, const BadText& bad) {
  Diagnostic finding{.code = code::kBadName,
                     .hint = "`etforge generate` writes U+FFFD for each stray byte"};
  std::string place = "the header";
  if (bad.place != BadText::Place::kHeader) {
    place = bad.place == BadText::Place::kName ? "the name" : "an attribute";
    if (const NodeIndex node = graph.find(bad.node); node != kNoNode)
      place += " of " + describe_node(graph, node);
    finding.nodes = {bad.node};
  }
  finding.message = fmt::format("in {}, {} is not UTF-8, so protobuf cannot read it", path, place);
  return as_warning(std::move(finding));
}

void check_files(const TraceSet& set, FindingLog& log) {
  const Provenance& provenance = *set.provenance;
  for (Rank rank = 0; rank < set.num_npus(); ++rank) {
    const RankFile& file = provenance.files[rank];
    if (const std::optional<BadText>& bad = file.facts.bad_text) {
      log.add(code::kBadName, "", {&rank, 1},
              [&] { return bad_text_finding(set.graph(rank), file.path, *bad); });
    }
    if (file.path.empty() && model_facts(set.graph(rank)).stands_in == 0) {
      log.add(code::kMissingRank, "", {&rank, 1}, [&]() -> Diagnostic {
        if (!provenance.is_single_file) {
          return {.message = fmt::format("rank {} of {} has no file {}.{}.et", rank, set.num_npus(),
                                         provenance.prefix, rank)};
        }
        return as_warning(
            {.message = fmt::format("only one of {} was read, so nothing was checked across ranks",
                                    count_of(set.num_npus(), "rank")),
             .hint = fmt::format("name the whole set by its prefix, {}", provenance.prefix)});
      });
    } else if (file.facts.promised_nodes.value_or(0) > set.graph(rank).size()) {
      log.add(code::kMissingNodes, "", {&rank, 1}, [&] {
        return Diagnostic{
            .message =
                fmt::format("{} has {}, but was written with {}", file.path,
                            count_of(set.graph(rank).size(), "node"), *file.facts.promised_nodes),
            .hint = "if nodes were removed on purpose, remove etforge.nodes from its header too"};
      });
    }
  }
  for (const NamedGroup& group : provenance.groups) {
    if (group.source != NamedGroup::Source::kInferred) continue;
    log.add(code::kUnknownGroup, "", group.members, [&] {
      return as_warning(
          {.message = fmt::format(
               "pg_name \"{}\" is {}; its members are taken to be the ranks that use it, {}",
               group.name,
               provenance.group_file.empty() ? "used, but there is no group file"
                                             : "not in " + provenance.group_file,
               format_ranks(group.members)),
           .hint = "list it in comm_group.json, or name the group file with --comm_group"});
    });
  }
}

// Why a list of members is unusable; empty if it is fine.
std::string fault_of(const Group& group, Rank num_npus) {
  const std::vector<Rank> members = group.members(0);
  for (Rank i = 0; i < members.size(); ++i) {
    if (members[i] >= num_npus)
      return fmt::format("rank {}, but the set has {}", members[i], count_of(num_npus, "rank"));
    if (group.index_of(members[i]) != i) return fmt::format("rank {} twice", members[i]);
  }
  return {};
}

void check_listed_groups(const TraceSet& set, FindingLog& log) {
  std::map<Group, std::string> faults;
  for (Rank rank = 0; rank < set.num_npus(); ++rank) {
    const Graph& graph = set.graph(rank);
    for (std::uint32_t index = 0; index < graph.groups.size(); ++index) {
      const Group& group = graph.groups[index];
      if (group.is_axis()) continue;
      auto known = faults.find(group);
      if (known == faults.end())
        known = faults.emplace(group, fault_of(group, set.num_npus())).first;
      const std::string& fault = known->second;
      if (fault.empty() && group.index_of(rank)) continue;
      log.add(fault.empty() ? code::kNotAMember : code::kBadGroup, "", {&rank, 1}, [&] {
        const auto user = std::ranges::find_if(graph.nodes, [&](const Node& node) {
          return node.type == NodeType::kCollective && node.link == index;
        });
        const std::string what = fault.empty() ? fmt::format("that it is not in (ranks {})",
                                                             format_ranks(group.members(rank)))
                                               : "that lists " + fault;
        return Diagnostic{
            .message = fmt::format(
                "rank {}, {} runs on a group {}", rank,
                describe_node(graph, static_cast<NodeIndex>(user - graph.nodes.begin())), what),
            .nodes = {user->id}};
      });
    }
  }
}

}  // namespace

Diagnostics check_files_and_groups(const TraceSet& set) {
  FindingLog log;
  if (set.provenance) check_files(set, log);
  check_listed_groups(set, log);
  return std::move(log).finish();
}

}  // namespace etforge
