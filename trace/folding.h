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
  const Numbers::value_type* latest_ = nullptr;  // A cache, as adjacent ranks are mostly alike.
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
  // If set, this labels each graph, and graphs with equal labels count as one. They must have the
  // same groups, peers and communication nodes.
  const std::vector<std::uint32_t>* alike = nullptr;
  Limits limits;
  // If set, this appends values that describe a rank. Ranks of a class must have equal values.
  std::function<void(Rank, std::vector<std::uint32_t>&)> traits;
  // Set this if a collective may end at a different time on each member. In a group whose members
  // are of several classes, ranks at different positions then get different classes.
  bool places_matter = false;
};

inline constexpr std::string_view kWhyUnfolded =
    "a difference between ranks spreads from neighbour to neighbour along a long ring or chain";

// The result of symmetry reduction (folding). Ranks share a class if they have the same graph,
// their peers are of the same classes and address them in the same way, and their groups have
// members of the same classes in the same order. All ranks of a class behave identically, so
// running one rank of each class is equivalent to running the whole set.
struct Folding {
  std::vector<ClassIndex> class_of;  // By rank.
  std::vector<Rank> first_rank;      // The lowest rank of each class, in ascending order.
  bool has_given_up = false;         // If set, each rank is its own class; see kWhyUnfolded.

  ClassIndex size() const { return static_cast<ClassIndex>(first_rank.size()); }
};

// All peers and group members must be ranks of the set. Throws Error at the limit on nodes.
Folding fold(const TraceSet& set, const FoldOptions& options);

// Throws Error if one copy of the graph of each of these ranks would pass the limit on nodes.
void check_nodes_held(const TraceSet& set, const std::vector<Rank>& ranks, const Limits& limits);

}  // namespace etforge
