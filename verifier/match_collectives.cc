#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/parallel.h"
#include "etforge/trace/annotations.h"
#include "etforge/verifier/matching.h"

namespace etforge {
namespace {

using Member = Matching::GroupClass::Member;

bool has_root(CollectiveKind kind) {
  using enum CollectiveKind;
  return kind == kBroadcast || kind == kReduce || kind == kGather || kind == kScatter;
}

// Finds the first disagreement between the members of one group class.
class GroupClassCheck {
 public:
  GroupClassCheck(const Matching& matching, const Matching::GroupClass& group_class)
      : matching_(matching),
        group_class_(group_class),
        group_(matching.catalogue()[group_class.ordinal]),
        first_(group_class.members[0]) {}

  std::optional<Diagnostic> run() const {
    for (const Member& other : std::span(group_class_.members).subspan(1)) {
      if (other.calls.data() == first_.calls.data()) continue;  // They share an issue order.
      if (auto finding = compare(other)) return finding;
    }
    const Graph& structure = matching_.issue_order(first_.rank_class).structure();
    for (std::size_t k = 0; k < first_.calls.size(); ++k) {
      if (!is_uneven(structure, structure.nodes[first_.calls[k]])) continue;
      if (auto finding = compare_uneven(k)) return finding;
    }
    return std::nullopt;
  }

 private:
  const Graph& graph(const Member& member) const { return matching_.graph(member.rank_class); }
  const Node& node(const Member& member, std::size_t k) const {
    return graph(member).nodes[member.calls[k]];
  }
  Annotations annotations(const Member& member, std::size_t k) const {
    return Annotations::decode(graph(member).extras(node(member, k)));
  }

  std::string describe(const Member& member, std::size_t k) const {
    const Node& call = node(member, k);
    return fmt::format("rank {} runs {}{} of {} B ({})", member.rank,
                       is_uneven(graph(member), call) ? "uneven " : "", name_of(call.kind),
                       call.bytes, describe_node(graph(member), member.calls[k]));
  }

  std::string group_text() const {
    return "the group of ranks " + format_ranks(group_.members(first_.rank));
  }

  Diagnostic disagreement(std::string_view code, std::string_view what, const Member& other,
                          std::size_t k) const {
    return {.code = code,
            .message = fmt::format("{} disagrees on {}: as collective {}, {}, but {}", group_text(),
                                   what, k + 1, describe(first_, k), describe(other, k)),
            .nodes = {node(first_, k).id, node(other, k).id},
            .node_ranks = {first_.rank, other.rank}};
  }

  bool has_same_calls_in_other_order(const Member& other) const {
    const auto sorted_calls = [&](const Member& member) {
      std::vector<std::pair<CollectiveKind, Bytes>> calls;
      calls.reserve(member.calls.size());
      for (std::size_t k = 0; k < member.calls.size(); ++k)
        calls.emplace_back(node(member, k).kind, node(member, k).bytes);
      std::ranges::sort(calls);
      return calls;
    };
    return sorted_calls(first_) == sorted_calls(other);
  }

  std::optional<Diagnostic> compare_call(const Member& other, std::size_t k) const {
    const Node& ours = node(first_, k);
    const Node& theirs = node(other, k);
    const bool uneven = is_uneven(graph(first_), ours);
    const bool same_kind = ours.kind == theirs.kind && uneven == is_uneven(graph(other), theirs);
    if (!same_kind || (ours.bytes != theirs.bytes && !uneven)) {
      if (ours.kind != theirs.kind || ours.bytes != theirs.bytes) {
        if (has_same_calls_in_other_order(other)) {
          return disagreement(code::kCollectiveOrder, "the order of its collectives", other, k);
        }
      }
      return same_kind ? disagreement(code::kCollectiveSize, "a collective's size", other, k)
                       : disagreement(code::kCollectiveKind, "a collective's kind", other, k);
    }
    if (has_root(ours.kind) && annotations(first_, k).root != annotations(other, k).root) {
      return disagreement(code::kCollectiveRoot,
                          fmt::format("a root (member {} or {})", annotations(first_, k).root,
                                      annotations(other, k).root),
                          other, k);
    }
    return std::nullopt;
  }

  std::optional<Diagnostic> compare(const Member& other) const {
    const std::size_t common = std::min(first_.calls.size(), other.calls.size());
    std::size_t k = 0;
    while (k < common && !compare_call(other, k)) ++k;
    std::optional<Diagnostic> finding = k < common ? compare_call(other, k) : std::nullopt;
    if (first_.calls.size() == other.calls.size()) return finding;
    const Member& longer = first_.calls.size() > common ? first_ : other;
    return Diagnostic{.code = code::kCollectiveCount,
                      .message = fmt::format(
                          "on {}, rank {} runs {} but rank {} runs {}; they part where {}",
                          group_text(), first_.rank, count_of(first_.calls.size(), "collective"),
                          other.rank, other.calls.size(), describe(longer, k)),
                      .nodes = {node(longer, k).id},
                      .node_ranks = {longer.rank}};
  }

  // Folding gives each member of such a group its own class, so `members` is the whole group.
  std::optional<Diagnostic> compare_uneven(std::size_t k) const {
    const std::size_t size = group_class_.members.size();
    std::vector<Annotations> all;
    for (const Member& member : group_class_.members) {
      all.push_back(annotations(member, k));
      if (all.back().send_sizes.size() == size && all.back().recv_sizes.size() == size) continue;
      return Diagnostic{.code = code::kBadAttribute,
                        .message = fmt::format("{}, but lacks a size for each of {}",
                                               describe(member, k), count_of(size, "member")),
                        .nodes = {node(member, k).id},
                        .node_ranks = {member.rank}};
    }
    for (std::size_t from = 0; from < size; ++from) {
      for (std::size_t to = 0; to < size; ++to) {
        if (all[from].send_sizes[to] == all[to].recv_sizes[from]) continue;
        const Member& sender = group_class_.members[from];
        return Diagnostic{
            .code = code::kCollectiveSize,
            .message = fmt::format("{} and sends {} B of it to rank {}, which expects {} B",
                                   describe(sender, k), all[from].send_sizes[to],
                                   group_class_.members[to].rank, all[to].recv_sizes[from]),
            .nodes = {node(sender, k).id, node(group_class_.members[to], k).id},
            .node_ranks = {sender.rank, group_class_.members[to].rank}};
      }
    }
    return std::nullopt;
  }

  const Matching& matching_;
  const Matching::GroupClass& group_class_;
  const Group& group_;
  const Member& first_;
};

}  // namespace

void Matching::add_group_class(ClassIndex rank_class, std::uint32_t group) {
  const Rank rank = first_rank(rank_class);
  GroupClass& group_class = group_classes_.emplace_back(
      GroupClass{.ordinal = catalogue_.ordinals(set_.graph_of[rank])[group], .first_call = calls_});
  std::unordered_set<ClassIndex> seen;
  for (const Rank member : catalogue_[group_class.ordinal].members(rank)) {
    const ClassIndex member_class = folding_.class_of[member];
    if (!seen.insert(member_class).second) continue;
    group_class.members.push_back({member_class, member, {}});
    const std::vector<std::uint32_t>& ordinals = catalogue_.ordinals(set_.graph_of[member]);
    const auto found = std::ranges::find(ordinals, group_class.ordinal);
    if (found == ordinals.end()) continue;
    const auto member_group = static_cast<std::size_t>(found - ordinals.begin());
    group_class.members.back().calls = issue_order(member_class).collectives[member_group];
    group_class_of_[member_class][member_group] = group_classes_.size() - 1;
  }
  calls_ += group_class.members[0].calls.size();
}

void Matching::match_collectives(FindingLog& log) {
  constexpr std::uint32_t kUnknown = ~std::uint32_t{0};
  group_class_of_.resize(classes());
  for (ClassIndex rank_class = 0; rank_class < classes(); ++rank_class)
    group_class_of_[rank_class].resize(graph(rank_class).groups.size(), kUnknown);
  for (ClassIndex rank_class = 0; rank_class < classes(); ++rank_class) {
    for (std::uint32_t group = 0; group < group_class_of_[rank_class].size(); ++group) {
      if (group_class_of_[rank_class][group] == kUnknown) add_group_class(rank_class, group);
    }
  }

  std::vector<std::optional<Diagnostic>> findings(group_classes_.size());
  parallel_for(group_classes_.size(), [&](std::size_t i) {
    findings[i] = GroupClassCheck(*this, group_classes_[i]).run();
  });
  for (std::size_t i = 0; i < group_classes_.size(); ++i) {
    if (!findings[i]) continue;
    for (const Member& member : group_classes_[i].members) {
      log.add(findings[i]->code, "", ranks(member.rank_class), [&] { return *findings[i]; });
    }
  }
}

}  // namespace etforge
