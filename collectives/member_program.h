// A schedule as each of its members sees it.
#pragma once

#include <vector>

#include "etforge/trace/chunk_schedule.h"

namespace etforge {

struct MemberPrograms {
  // All that one member sends to another in one step, or receives from it. In channels, one move.
  struct Message {
    std::uint32_t step = 0;
    bool is_send = false;
    Rank partner = 0;
    std::uint64_t chunks = 0;
    std::uint64_t added = 0;           // How many of those chunks are reduced.
    std::vector<std::uint32_t> moves;  // Only for an all-to-all, whose chunks may differ in size.
    // In channels: which of the previous step's receives this send passes on, counted from 0.
    std::uint32_t forwards = 0;
  };

  explicit MemberPrograms(const ChunkSchedule& source);

  // How many places further along its level the partner is, wrapping round.
  Rank distance(Rank member, const Message& message) const;

  const ChunkSchedule& schedule;
  // Whether it is several rings side by side, which NCCL calls channels: members send to more than
  // one peer a step, and each move passes on just what one move of the step before has brought.
  bool has_channels = false;
  // By member. In each step the receives come before the sends, and both are sorted by distance.
  std::vector<std::vector<Message>> messages;
  // By step: if all its partners differ in one bit of their digit, that bit; else 0. Such a step
  // looks the same from every member, though half of them send forwards and half backwards.
  std::vector<Rank> flipped_bit;
  // By member: a number that is equal for members with the same program.
  std::vector<std::uint32_t> roles;
};

}  // namespace etforge
