#include "etforge/analysis/compare/call_order.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "etforge/analysis/compare/align.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/base/parallel.h"

namespace etforge {
namespace {

using Call = CallDifference::Call;
using Kind = CallDifference::Kind;
using DifferenceKey = std::pair<Kind, std::array<Call, 2>>;
using Differences = std::map<DifferenceKey, CallDifference>;

// One graph's calls, in issue order.
struct Sequence {
  Sequence(const OrderedSet& side, Rank rank) : graph(side.set.graph(rank)) {
    nodes = side.issue_orders[side.set.graph_of[rank]].nodes_where([&](const Node& node) {
      return node.is_message() || (node.is_collective() && graph.groups[node.link].size() > 1);
    });
    nodes.resize(std::llround(side.share * static_cast<double>(nodes.size())));
  }
  const Node& node(std::size_t i) const { return graph.nodes[nodes[i]]; }
  Call call(std::size_t i) const {
    const bool is_unknown = node(i).bytes == 0 && is_amount_unknown(graph, node(i));
    return {*TransferKind::of(graph, node(i)),
            is_unknown ? std::nullopt : std::optional(node(i).bytes)};
  }

  const Graph& graph;
  std::vector<NodeIndex> nodes;
};

// Gives equal calls the same number. Calls that the other side lacks are numbered by kind alone, so
// that a call whose size changed still aligns with its partner.
std::array<std::vector<std::uint32_t>, 2> number_calls(const std::array<Sequence, 2>& sides) {
  struct Known {
    std::uint32_t number = 0;
    std::array<bool, 2> is_in{};
  };
  std::map<Call, Known> known;
  std::array<std::vector<const Known*>, 2> entries;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t i = 0; i < sides.at(side).nodes.size(); ++i) {
      Known& entry = known[sides.at(side).call(i)];
      entry.is_in.at(side) = true;
      entries.at(side).push_back(&entry);
    }
  }
  std::uint32_t next = kNodeTypes * kCollectiveKinds;
  for (auto& [call, entry] : known) {
    entry.number = entry.is_in[0] && entry.is_in[1]
                       ? next++
                       : static_cast<unsigned>(call.kind.type) * kCollectiveKinds +
                             static_cast<unsigned>(call.kind.collective);
  }
  std::array<std::vector<std::uint32_t>, 2> numbers;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const Known* entry : entries.at(side)) numbers.at(side).push_back(entry->number);
  }
  return numbers;
}

// Describes a node's position by its last parent, which says more than the previous call would.
// Skips the converter's own nodes, whose names are in brackets.
std::string place_of(const Graph& graph, NodeIndex node) {
  for (NodeIndex at = node; !graph.parents(at).empty();) {
    at = std::ranges::max(graph.parents(at), {}, &Dependency::parent).parent();
    if (!graph.name(graph.nodes[at]).starts_with('(')) return "after " + describe_node(graph, at);
  }
  return "at " + describe_node(graph, node);
}

class RankComparer {
 public:
  RankComparer(const std::array<OrderedSet, 2>& sets, Rank rank)
      : rank_(rank),
        has_same_ranks_(sets[0].set.num_npus() == sets[1].set.num_npus()),
        sides_{Sequence(sets[0], rank), Sequence(sets[1], rank)} {}

  Differences run(std::int64_t reach) {
    const auto [a, b] = number_calls(sides_);
    std::array<std::size_t, 2> next{};
    for (const auto& [in_a, in_b] : align(a, b, reach)) {
      if (next != std::array<std::size_t, 2>{in_a, in_b}) gaps_.push_back({next, {in_a, in_b}});
      compare_pair(in_a, in_b);
      next = {in_a + 1, in_b + 1};
    }
    gaps_.push_back({next, {a.size(), b.size()}});
    is_settled_ = {std::vector<bool>(a.size()), std::vector<bool>(b.size())};
    find_moved();
    for (const Gap& gap : gaps_) settle(gap);
    return std::move(found_);
  }

 private:
  struct Gap {
    std::array<std::size_t, 2> begin;
    std::array<std::size_t, 2> end;
  };

  // Records a difference. For a call that one side lacks, pass its index as both arguments.
  CallDifference& note(Kind kind, std::size_t in_a, std::size_t in_b) {
    const Sequence& first = sides_.at(kind == Kind::kOnlyInB ? 1 : 0);
    const Sequence& second = sides_.at(kind == Kind::kOnlyInA ? 0 : 1);
    const std::array<Call, 2> calls = {first.call(in_a), second.call(in_b)};
    CallDifference& difference = found_[{kind, calls}];
    if (difference.count == 0) {
      difference = {.kind = kind,
                    .calls = calls,
                    .node = second.node(in_b).id,
                    .place = place_of(second.graph, second.nodes[in_b])};
    }
    ++difference.count;
    return difference;
  }

  std::vector<Rank> partners(std::size_t side, std::size_t i) const {
    const Graph& graph = sides_.at(side).graph;
    const Node& node = sides_.at(side).node(i);
    if (node.is_message()) return {static_cast<Rank>(graph.peers[node.link].of(rank_))};
    std::vector<Rank> members = graph.groups[node.link].members(rank_);
    std::ranges::sort(members);
    return members;
  }

  void compare_pair(std::size_t in_a, std::size_t in_b) {
    if (sides_[0].call(in_a) != sides_[1].call(in_b)) {
      note(Kind::kChanged, in_a, in_b);
      return;
    }
    if (!has_same_ranks_) return;
    const Node& node = sides_[0].node(in_a);
    const auto [alike, is_new] =
        are_alike_.try_emplace({node.is_message(), node.link, sides_[1].node(in_b).link});
    if (is_new) alike->second = partners(0, in_a) == partners(1, in_b);
    if (alike->second) return;
    if (CallDifference& difference = note(Kind::kOtherRanks, in_a, in_b); difference.count == 1)
      difference.partners = {format_ranks(partners(0, in_a)), format_ranks(partners(1, in_b))};
  }

  // Calls visit(place) for the side's calls in the gap that have no partner yet.
  template <typename Visit>
  void for_each_open(const Gap& gap, std::size_t side, Visit visit) {
    for (std::size_t i = gap.begin.at(side); i < gap.end.at(side); ++i) {
      if (!is_settled_.at(side)[i]) visit(i);
    }
  }

  // Pairs the open calls of these gaps that have the same key, in order.
  template <typename KeyOf>
  void pair_up(std::span<const Gap> gaps, Kind kind, KeyOf key_of) {
    std::map<Call, std::deque<std::size_t>> waiting;
    for (const Gap& gap : gaps)
      for_each_open(gap, 0,
                    [&](std::size_t i) { waiting[key_of(sides_[0].call(i))].push_back(i); });
    for (const Gap& gap : gaps) {
      for_each_open(gap, 1, [&](std::size_t i) {
        const auto same = waiting.find(key_of(sides_[1].call(i)));
        if (same == waiting.end() || same->second.empty()) return;
        note(kind, same->second.front(), i);
        is_settled_[0][same->second.front()] = is_settled_[1][i] = true;
        same->second.pop_front();
      });
    }
  }

  void find_moved() { pair_up(gaps_, Kind::kMoved, std::identity()); }

  void settle(const Gap& gap) {
    pair_up({&gap, 1}, Kind::kChanged,
            [](const Call& call) { return Call{{call.kind.type, call.kind.collective}}; });
    for_each_open(gap, 0, [&](std::size_t i) { note(Kind::kOnlyInA, i, i); });
    for_each_open(gap, 1, [&](std::size_t i) { note(Kind::kOnlyInB, i, i); });
  }

  Rank rank_;
  bool has_same_ranks_;
  std::array<Sequence, 2> sides_;
  std::vector<Gap> gaps_;
  std::array<std::vector<bool>, 2> is_settled_;
  // Keyed by whether the calls are messages, and by their group or peer index in A and in B.
  std::map<std::tuple<bool, std::uint32_t, std::uint32_t>, bool> are_alike_;
  Differences found_;
};

// Returns the largest reach that a fixed budget of work allows, so that small sets align exactly.
std::int64_t reach_for(std::size_t calls) {
  constexpr std::size_t kWork = std::size_t{1} << 24U;
  return static_cast<std::int64_t>(std::clamp<std::size_t>(kWork / (calls + 1), 32, 2048));
}

double bytes_at_stake(const CallDifference& difference) {
  const auto a = static_cast<double>(difference.calls[0].bytes.value_or(0));
  const auto b = static_cast<double>(difference.calls[1].bytes.value_or(0));
  if (difference.kind >= Kind::kMoved) return 0;
  return (difference.kind == Kind::kChanged && a != b ? std::abs(a - b) : a) *
         static_cast<double>(difference.count * difference.ranks.size());
}

}  // namespace

std::vector<CallDifference> compare_calls(const std::array<OrderedSet, 2>& sides,
                                          std::span<const Rank> ranks) {
  // Graphs with the same dependency structure make the same calls.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<Rank>> by_structures;
  for (const Rank rank : ranks) {
    by_structures[{sides[0].issue_orders.structures()[sides[0].set.graph_of[rank]],
                   sides[1].issue_orders.structures()[sides[1].set.graph_of[rank]]}]
        .push_back(rank);
  }
  std::vector<std::vector<Rank>> alike;
  std::size_t calls = 0;
  for (auto& [structures, members] : by_structures) {
    for (const OrderedSet& side : sides) {
      const IssueOrder& issue_order = side.issue_orders[side.set.graph_of[members[0]]];
      calls += issue_order.messages.size();
      for (const std::vector<NodeIndex>& group : issue_order.collectives) calls += group.size();
    }
    alike.push_back(std::move(members));
  }
  std::ranges::sort(alike);
  std::vector<Differences> found(alike.size());
  parallel_for(alike.size(), [&](std::size_t i) {
    found[i] = RankComparer(sides, alike[i][0]).run(reach_for(calls));
  });

  std::map<std::pair<DifferenceKey, std::uint64_t>, CallDifference> merged;
  for (std::size_t i = 0; i < alike.size(); ++i) {
    for (const auto& [key, difference] : found[i]) {
      std::vector<Rank>& all =
          merged.try_emplace({key, difference.count}, difference).first->second.ranks;
      all.insert(all.end(), alike[i].begin(), alike[i].end());
    }
  }
  std::vector<CallDifference> differences;
  for (auto& [key, difference] : merged) {
    std::ranges::sort(difference.ranks);
    differences.push_back(std::move(difference));
  }
  std::ranges::stable_sort(differences, std::greater(), bytes_at_stake);
  return differences;
}

}  // namespace etforge
