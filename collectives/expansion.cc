#include "etforge/collectives/expansion.h"

#include <map>
#include <memory>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/collectives/role_graph.h"
#include "etforge/trace/annotations.h"
#include "etforge/verifier/verify.h"

namespace etforge {
namespace {

std::vector<RankRole> cast_roles(const Matching& matching, const std::vector<GraphUses>& uses,
                                 MemberMapping& mapping, std::vector<GraphIndex>& role_of) {
  // Marks the signature of a rank whose peers are not shifts, and which cannot share a graph.
  constexpr std::uint32_t kOwnPeers = ~std::uint32_t{0};
  const TraceSet& set = matching.set();
  std::vector<RankRole> roles;
  SignatureTable table;
  std::map<std::pair<const MemberPrograms*, std::vector<Group>>, std::uint32_t> settings;
  for (Rank rank = 0; rank < set.num_npus(); ++rank) {
    RankRole role{rank};
    std::vector<std::uint32_t> signature = {matching.folding().class_of[rank]};
    for (const AlgorithmUse& use : uses[set.graph_of[rank]].uses) {
      const MemberPosition& position = role.positions.emplace_back(
          mapping.position_of(rank, set.graph(rank).groups[use.link], use));
      if (position.is_symbolic()) {
        signature.push_back(
            settings.try_emplace({position.programs, position.lines}, settings.size())
                .first->second);
        signature.push_back(position.programs->roles[position.member]);
      } else {
        signature.insert(signature.end(), {kOwnPeers, rank});
      }
    }
    if (role_of.emplace_back(table.number(signature)) == roles.size())
      roles.push_back(std::move(role));
  }
  return roles;
}

void find_places(const Graph& graph, const GraphUses& uses, MemberMapping& mapping,
                 RankRole& role) {
  role.places.resize(uses.uses.size());
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const AlgorithmUse* use = uses.of(index);
    if (!use || !is_uneven(graph, graph.nodes[index]) || !role.places[uses.of_node[index]].empty())
      continue;
    const Group& group = graph.groups[use->link];
    std::vector<Rank>& places = role.places[uses.of_node[index]] = std::vector<Rank>(group.size());
    for (Rank place = 0; place < group.size(); ++place)
      places[mapping.position_of(group.member(role.rank, place), group, *use).member] = place;
  }
}

// Checks the limits on nodes before any are created.
void check_size(const TraceSet& set, const std::vector<GraphUses>& uses,
                const std::vector<RankRole>& roles, const Limits& limits) {
  Total held = 0;
  for (const RankRole& role : roles) {
    const GraphUses& own = uses[set.graph_of[role.rank]];
    Total nodes = 0;
    for (const std::uint32_t use : own.of_node) {
      nodes += use == GraphUses::kStays
                   ? 1
                   : Total{own.uses[use].choice.slices} *
                         role.positions[use].programs->messages[role.positions[use].member].size();
    }
    if (nodes > limits.max_nodes)
      exceed_limit(
          fmt::format("expanding gives rank {} over {}", role.rank, count_of(nodes, "node")),
          "max_nodes", limits.max_nodes);
    held += nodes;
  }
  if (held > limits.max_total_nodes) {
    exceed_limit(fmt::format("expanding gives {} of ranks, which hold over {}",
                             count_of(roles.size(), "class"), count_of(held, "node")),
                 "max_total_nodes", limits.max_total_nodes);
  }
}

}  // namespace

TraceSet expand_collectives(TraceSet set, const ExpansionRules& rules, AlgorithmLibrary& library,
                            const std::function<Shape()>& shape, const FoldOptions& folding) {
  std::unique_ptr<const Matching> matching;
  Diagnostics findings = verify(set, folding, {.keep_matching = &matching});
  require_all_ranks(findings);
  if (const Diagnostic* fault = first_error(findings)) throw Error(*fault);

  std::vector<GraphUses> uses(set.graphs.size());
  std::vector<GraphIndex> labels = set.graph_of;
  const std::vector<Rank> firsts = renumber(labels);
  parallel_for(firsts.size(), [&](std::size_t i) {
    uses[set.graph_of[firsts[i]]] = find_uses(set, firsts[i], rules);
  });
  check_agreement(*matching, uses);
  MemberMapping mapping(library, shape);
  TraceSet expanded{.provenance = set.provenance};
  std::vector<RankRole> roles = cast_roles(*matching, uses, mapping, expanded.graph_of);
  check_size(set, uses, roles, folding.limits);
  for (RankRole& role : roles)
    find_places(set.graph(role.rank), uses[set.graph_of[role.rank]], mapping, role);
  const CallTags tags(*matching, uses);
  expanded.graphs.resize(roles.size());
  std::vector<std::vector<CallExtent>> extents(roles.size());
  parallel_for(roles.size(), [&](std::size_t i) {
    expanded.graphs[i] =
        expand_role(*matching, uses[set.graph_of[roles[i].rank]], tags, roles[i], extents[i]);
  });
  if (set.sources)
    expanded.sources = expanded_sources(set.sources, expanded.graph_of, std::move(extents));
  return expanded;
}

}  // namespace etforge
