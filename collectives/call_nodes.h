// The sends, receives and reductions of one member's part in a collective.
#pragma once

#include <functional>
#include <string_view>

#include "etforge/collectives/member_program.h"
#include "etforge/trace/annotations.h"

namespace etforge {

struct ExpandedCall {
  const MemberPrograms& programs;
  Rank member = 0;
  std::uint32_t slices = 1;    // The number of pipelined pieces of the buffer.
  std::int64_t first_tag = 0;  // Each slice has one.
  std::string_view name;
  Annotations notes;                                              // For its messages.
  std::function<Bytes(const MemberPrograms::Message&)> bytes_of;  // Over all slices.
  std::function<std::uint32_t(const MemberPrograms::Message&)> link_of;
};

// Appends the nodes, with ids from `first_id` on and edges only among themselves. Returns those
// that end the call; none if the member has nothing to move.
std::vector<NodeIndex> append_call(const ExpandedCall& call, NodeId first_id, Graph& graph);

}  // namespace etforge
