#include "etforge/collectives/uses.h"

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/trace/annotations.h"
#include "etforge/trace/attribute.h"
#include "etforge/trace/chunk_schedule.h"
#include "etforge/trace/node_sources.h"

namespace etforge {

ExpansionRules ExpansionRules::parse(const std::vector<std::string>& texts,
                                     AlgorithmLibrary& library) {
  ExpansionRules rules;
  for (const std::string& text : texts) {
    const std::size_t equals = text.find('=');
    std::optional<AlgorithmChoice> choice;
    if (const std::string name = text.substr(equals + 1); name != "none") {
      choice = AlgorithmChoice::parse(name);
      choice->may_fall_back = equals == std::string::npos;
      library.check_names(*choice);
    }
    const std::string word = text.substr(0, equals);
    if (equals == std::string::npos) {
      rules.for_all = std::move(choice);
    } else if (const auto kind = find_by_name<CollectiveKind>(word, kCollectiveKinds)) {
      rules.by_kind[*kind] = std::move(choice);
    } else {
      throw Error(code::kBadAlgorithm, fmt::format("there is no collective `{}`", word),
                  suggest_or_list(word, all_names<CollectiveKind>(kCollectiveKinds)));
    }
  }
  return rules;
}

GraphUses find_uses(const TraceSet& set, Rank rank, const ExpansionRules& rules) {
  const Graph& graph = set.graph(rank);
  GraphUses found{.of_node = std::vector(graph.size(), GraphUses::kStays)};
  LinkTable<AlgorithmUse> table(found.uses);
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (!node.is_collective() || graph.groups[node.link].size() == 1) continue;
    const auto rule = rules.by_kind.find(node.kind);
    std::optional<AlgorithmChoice> choice =
        rule == rules.by_kind.end() ? rules.for_all : rule->second;
    if (const std::optional<Attribute> own =
            find_attribute(graph.extras(node), kAlgorithmAttribute))
      choice = AlgorithmChoice::parse(own->payload);
    if (!choice) continue;
    const Rank root = Annotations::decode(graph.extras(node)).root;
    if (root >= graph.groups[node.link].size())
      throw Error(about_node(
          set, rank, index,
          {code::kBadAttribute,
           fmt::format("the root of {} is no member of its group", describe_node(graph, index))}));
    found.of_node[index] = table.index_of({node.link, node.kind, root, std::move(*choice)});
  }
  return found;
}

void check_agreement(const Matching& matching, const std::vector<GraphUses>& uses) {
  for (const Matching::GroupClass& group_class : matching.group_classes()) {
    const Matching::GroupClass::Member& first = group_class.members[0];
    for (const Matching::GroupClass::Member& other : group_class.members) {
      for (std::size_t k = 0; k < first.calls.size(); ++k) {
        const AlgorithmUse* ours = uses[matching.set().graph_of[first.rank]].of(first.calls[k]);
        const AlgorithmUse* theirs = uses[matching.set().graph_of[other.rank]].of(other.calls[k]);
        if (ours && theirs ? ours->choice == theirs->choice : ours == theirs) continue;
        throw Error(about_node(
            matching.set(), first.rank, first.calls[k],
            {code::kBadAlgorithm,
             fmt::format("ranks {} and {} choose different algorithms for {}", first.rank,
                         other.rank,
                         describe_node(matching.graph(first.rank_class), first.calls[k]))}));
      }
    }
  }
}

}  // namespace etforge
