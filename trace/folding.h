#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "etforge/base/hash.h"
#include "etforge/base/limits.h"
#include "etforge/trace/shape.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

using ClassIndex = std::uint32_t;

// Numbers sequences from 0 in order of first appearance.
class SignatureTable {
 public:
  std::uint32_t number(const std::vector<std::uint32_t>& signature);
  std::uint32_t size() const { return static_cast<std::uint32_t>(numbers_.size()); }

 private:
  using Numbers = std::unordered_map<std::vector<std::uint32_t>, std::uint32_t, VectorHash>;
  Numbers numbers_;
  const Numbers::value_type* latest_ = nullptr;  // Neighbouring ranks are mostly alike.
};

// Every distinct group of a set, in an order that does not depend on how the set is folded.
class GroupCatalogue {
 public:
  explicit GroupCatalogue(const TraceSet& set);
  std::uint32_t size() const { return static_cast<std::uint32_t>(groups_.size()); }
  const Group& operator[](std::uint32_t ordinal) const { return groups_[ordinal]; }
  // The ordinal of each of a graph's groups.
  const std::vector<std::uint32_t>& ordinals(GraphIndex graph) const { return ordinals_[graph]; }

 private:
  std::vector<Group> groups_;
  std::vector<std::vector<std::uint32_t>> ordinals_;
};

struct FoldOptions {
  bool fold = true;  // Otherwise every rank is a class of its own.
  // If set, ranks of a class also reach their peers and groups over the same dimensions.
  const Shape* shape = nullptr;
  // If set, by graph: graphs with the same number count as one. They must have the same groups,
  // peers and communication nodes.
  const std::vector<std::uint32_t>* alike = nullptr;
  Limits limits;
  // If set, ranks of a class also agree on what this appends.
  std::function<void(Rank, std::vector<std::uint32_t>&)> traits;
  // Whether members of a group that differ are told apart by their places in it, because a
  // collective may end at another time in each.
  bool places_matter = false;
};

inline constexpr std::string_view kWhyUnfolded =
    "a difference between ranks spreads from neighbour to neighbour along a long ring or chain";

// Classes of ranks that are alike in every way that communication can see: they share a graph,
// their peers are of the same classes and address them alike, and so are the members of their
// groups, place by place. Whatever happens to one rank of a class happens to all, so a play of
// one rank a class is a play of the whole set.
struct Folding {
  std::vector<ClassIndex> class_of;  // By rank.
  std::vector<Rank> first_rank;      // By class, rising.
  bool has_given_up = false;         // Then each rank is a class, for the reason kWhyUnfolded.

  ClassIndex size() const { return static_cast<ClassIndex>(first_rank.size()); }
};

// All peers and group members must be ranks of the set. Throws Error at the limit on nodes.
Folding fold(const TraceSet& set, const FoldOptions& options);

// Throws Error if one copy of the graph of each of these ranks would pass the limit on nodes.
void check_nodes_held(const TraceSet& set, const std::vector<Rank>& ranks, const Limits& limits);

}  // namespace etforge
