// Where two sets differ in the communication of one rank, call by call.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "etforge/analysis/compare/profile.h"

namespace etforge {

// Calls that differ in the same way.
struct CallDifference {
  enum class Kind : std::uint8_t {
    kOnlyInA,
    kOnlyInB,
    kChanged,     // One call, with another size or number of members.
    kMoved,       // Both have it, in different places.
    kOtherRanks,  // It is the same but for the members or the peer.
  };
  struct Call {
    TransferKind kind;
    std::optional<Bytes> bytes;  // Empty if it is unknown.
    auto operator<=>(const Call&) const = default;
  };

  Kind kind = Kind::kOnlyInA;
  std::array<Call, 2> calls;  // In A and in B. If only one has it, both are that.
  std::vector<Rank> ranks;    // Rising.
  // The remaining fields describe the first rank.
  std::uint64_t count = 0;
  NodeId node = 0;                      // The first of them, in B unless only A has it.
  std::string place;                    // As in `after node 7 "name"`.
  std::array<std::string, 2> partners;  // Of that node, for kOtherRanks.
};

struct OrderedSet {
  const TraceSet& set;
  const IssueOrders& issue_orders;
  double share = 1;  // Of each rank's calls, from the first, that are compared.
};

// Returns the differences, those that affect the most bytes first.
std::vector<CallDifference> compare_calls(const std::array<OrderedSet, 2>& sides,
                                          std::span<const Rank> ranks);

}  // namespace etforge
