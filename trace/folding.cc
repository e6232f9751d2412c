// Colour refinement: start from the graphs, and split classes by the classes of their neighbours
// until nothing splits.
#include "etforge/trace/folding.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "etforge/base/cancellation.h"
#include "etforge/trace/annotations.h"

namespace etforge {
namespace {

constexpr std::uint32_t kNone = ~std::uint32_t{0};
// One odd rank in a long ring splits off one class per round until all differ, so give up early.
constexpr int kMostRounds = 200;

// Every rank's peers, resolved.
class Neighbours {
 public:
  struct Edge {
    Rank peer;
    // `alias` is the first index in this rank's peers that resolves to `peer`, and `back` is the
    // first index in the peer's peers that resolves to this rank. Messages match by resolved rank.
    std::uint32_t alias = kNone;
    std::uint32_t back = kNone;
  };

  explicit Neighbours(const TraceSet& set) {
    const Rank count = set.num_npus();
    starts_.reserve(count + 1);
    std::vector<std::size_t> incoming_starts(count + 2);
    for (Rank rank = 0; rank < count; ++rank) {
      starts_.push_back(edges_.size());
      for (const Peer& peer : set.graph(rank).peers) {
        edges_.push_back({.peer = static_cast<Rank>(peer.of(rank))});
        ++incoming_starts[edges_.back().peer + 2];
      }
    }
    starts_.push_back(edges_.size());

    std::partial_sum(incoming_starts.begin(), incoming_starts.end(), incoming_starts.begin());
    std::vector<std::pair<Rank, std::uint32_t>> incoming(edges_.size());  // {rank, peer index}
    for (Rank rank = 0; rank < count; ++rank) {
      std::uint32_t which = 0;
      for (const Edge& edge : of(rank))
        incoming[incoming_starts[edge.peer + 1]++] = {rank, which++};
    }

    std::vector<std::uint32_t> spelling(count, kNone);
    for (Rank rank = 0; rank < count; ++rank) {
      std::uint32_t which = 0;
      for (Edge& edge : of(rank)) {
        spelling[edge.peer] = std::min(spelling[edge.peer], which++);
        edge.alias = spelling[edge.peer];
      }
      for (std::size_t i = incoming_starts[rank]; i < incoming_starts[rank + 1]; ++i) {
        of(incoming[i].first)[incoming[i].second].back = spelling[incoming[i].first];
      }
      for (const Edge& edge : of(rank)) spelling[edge.peer] = kNone;
    }
  }

  std::span<Edge> of(Rank rank) {
    return {edges_.data() + starts_[rank], edges_.data() + starts_[rank + 1]};
  }

 private:
  std::vector<std::size_t> starts_;
  std::vector<Edge> edges_;
};

// Gives each group a colour, which is a number for the sequence of its members' classes.
class GroupColours {
 public:
  GroupColours(const TraceSet& set, const GroupCatalogue& catalogue,
               const std::vector<ClassIndex>& class_of)
      : set_(set), catalogue_(catalogue), class_of_(class_of), colours_(catalogue.size()) {}

  std::uint32_t of(std::uint32_t ordinal, Rank rank) {
    const Group& group = catalogue_[ordinal];
    std::vector<std::uint32_t>& by_rank = colours_[ordinal];
    if (by_rank.empty()) by_rank.assign(group.is_axis() ? class_of_.size() : 1, kNone);
    const Rank place = group.is_axis() ? rank : 0;
    if (by_rank[place] == kNone) {
      const std::vector<Rank> members = group.members(rank);
      classes_.clear();
      for (const Rank member : members) classes_.push_back(class_of_[member]);
      const std::uint32_t colour = table_.number(classes_);
      if (colour == is_mixed.size())
        is_mixed.push_back(std::ranges::adjacent_find(classes_, std::not_equal_to()) !=
                           classes_.end());
      GraphIndex known_user = set_.graph_of[rank];
      for (const Rank member : members) {
        by_rank[group.is_axis() ? member : 0] = colour;
        const GraphIndex graph = set_.graph_of[member];
        if (graph == known_user || std::ranges::count(catalogue_.ordinals(graph), ordinal) > 0) {
          known_user = graph;
        } else {
          absentees[member].emplace(ordinal, colour);
        }
      }
    }
    return by_rank[place];
  }

  std::vector<bool> is_mixed;  // By colour: whether its members are of several classes.
  // For each rank, the groups that it belongs to but never uses, as {ordinal, colour}.
  std::unordered_map<Rank, std::map<std::uint32_t, std::uint32_t>> absentees;

 private:
  const TraceSet& set_;
  const GroupCatalogue& catalogue_;
  const std::vector<ClassIndex>& class_of_;
  std::vector<std::vector<std::uint32_t>> colours_;
  SignatureTable table_;
  std::vector<std::uint32_t> classes_;
};

// Returns the groups with an uneven all-to-all, whose sizes depend on a member's position.
std::vector<std::uint32_t> uneven_groups(const Graph& graph) {
  std::vector<bool> is_listed(graph.groups.size());
  std::vector<std::uint32_t> group_indices;
  for (const Node& node : graph.nodes) {
    if (!node.is_collective() || is_listed[node.link] || !is_uneven(graph, node)) continue;
    is_listed[node.link] = true;
    group_indices.push_back(node.link);
  }
  return group_indices;
}

// Splits classes by the values that describe(rank, signature) appends. Returns the class count.
template <typename Describe>
std::uint32_t recolour(std::vector<ClassIndex>& class_of, Describe describe) {
  SignatureTable table;
  std::vector<ClassIndex> next(class_of.size());
  std::vector<std::uint32_t> signature;
  for (Rank rank = 0; rank < class_of.size(); ++rank) {
    signature.assign(1, class_of[rank]);
    describe(rank, signature);
    next[rank] = table.number(signature);
  }
  class_of = std::move(next);
  return table.size();
}

// Splits classes until they are stable. Returns false if that takes more than kMostRounds.
bool refine(const TraceSet& set, const FoldOptions& options, std::vector<ClassIndex>& class_of) {
  const Shape* shape = options.shape;
  Neighbours neighbours(set);
  std::vector<std::vector<std::uint32_t>> uneven;
  uneven.reserve(set.graphs.size());
  for (const Graph& graph : set.graphs) uneven.push_back(uneven_groups(graph));

  std::uint32_t count = recolour(class_of, [&](Rank rank, std::vector<std::uint32_t>& signature) {
    const Graph& graph = set.graph(rank);
    for (const Neighbours::Edge& edge : neighbours.of(rank)) {
      signature.push_back(edge.alias);
      signature.push_back(edge.back);
      if (shape) signature.push_back(shape->outermost_between(rank, edge.peer));
    }
    for (const std::uint32_t group_index : uneven[set.graph_of[rank]]) {
      signature.push_back(graph.groups[group_index].index_of(rank).value_or(kNone));
    }
    if (options.traits) options.traits(rank, signature);
    if (!shape) return;
    for (const Group& group : graph.groups) signature.push_back(shape->outermost_of(group, rank));
  });

  const GroupCatalogue catalogue(set);
  for (int round = 0; round < kMostRounds; ++round) {
    if (count == set.num_npus()) return true;
    check_cancelled();
    GroupColours groups(set, catalogue, class_of);
    const std::uint32_t before = count;
    count = recolour(class_of, [&](Rank rank, std::vector<std::uint32_t>& signature) {
      for (const Neighbours::Edge& edge : neighbours.of(rank))
        signature.push_back(class_of[edge.peer]);
      for (const std::uint32_t ordinal : catalogue.ordinals(set.graph_of[rank])) {
        signature.push_back(groups.of(ordinal, rank));
        if (options.places_matter && groups.is_mixed[signature.back()])
          signature.push_back(catalogue[ordinal].index_of(rank).value_or(kNone));
      }
    });
    if (!groups.absentees.empty()) {
      count = recolour(class_of, [&](Rank rank, std::vector<std::uint32_t>& signature) {
        const auto missed = groups.absentees.find(rank);
        if (missed == groups.absentees.end()) return;
        for (const auto& [ordinal, colour] : missed->second)
          signature.insert(signature.end(), {ordinal, colour});
      });
    }
    if (count == before) return true;
  }
  return false;
}

}  // namespace

std::uint32_t SignatureTable::number(const std::vector<std::uint32_t>& signature) {
  // Signatures are only a few numbers long, so a plain loop is faster than memcmp.
  if (!latest_ ||
      !std::ranges::equal(latest_->first, signature, [](auto a, auto b) { return a == b; }))
    latest_ = &*numbers_.try_emplace(signature, size()).first;
  return latest_->second;
}

GroupCatalogue::GroupCatalogue(const TraceSet& set) : ordinals_(set.graphs.size()) {
  std::map<Group, std::uint32_t> ordinal_of;
  for (const Graph& graph : set.graphs) {
    for (const Group& group : graph.groups) ordinal_of.try_emplace(group);
  }
  for (auto& [group, ordinal] : ordinal_of) {
    ordinal = size();
    groups_.push_back(group);
  }
  for (GraphIndex i = 0; i < set.graphs.size(); ++i) {
    for (const Group& group : set.graphs[i].groups) ordinals_[i].push_back(ordinal_of.at(group));
  }
}

Folding fold(const TraceSet& set, const FoldOptions& options) {
  Folding folding{.class_of = set.graph_of};
  if (options.alike) {
    for (ClassIndex& label : folding.class_of) label = (*options.alike)[label];
  }
  const bool can_fold = options.fold && (options.alike || set.graphs.size() < set.num_npus());
  folding.has_given_up = can_fold && !refine(set, options, folding.class_of);
  if (!can_fold || folding.has_given_up)
    std::iota(folding.class_of.begin(), folding.class_of.end(), 0);
  folding.first_rank = renumber(folding.class_of);
  try {
    check_nodes_held(set, folding.first_rank, options.limits);
  } catch (Error& error) {
    if (folding.has_given_up) error.diagnostic().notes.emplace_back(kWhyUnfolded);
    throw;
  }
  return folding;
}

void check_nodes_held(const TraceSet& set, const std::vector<Rank>& ranks, const Limits& limits) {
  std::uint64_t nodes = 0;
  for (const Rank rank : ranks) nodes += set.graph(rank).size();
  if (nodes > limits.max_total_nodes) {
    exceed_limit("the ranks fall into " + count_of(ranks.size(), "class") + ", which hold " +
                     count_of(nodes, "node"),
                 "max_total_nodes", limits.max_total_nodes);
  }
}

}  // namespace etforge
