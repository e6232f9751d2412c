// An algorithm for one collective: which chunks each member sends to which, step by step.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "etforge/trace/axis.h"
#include "etforge/trace/node.h"

namespace etforge {

// This attribute marks a collective that is still to be expanded, and holds its algorithm.
inline constexpr std::string_view kAlgorithmAttribute = "etforge.algorithm";

// Every member has room for each chunk of the buffer. Member 0 is the root. In an all-to-all, chunk
// `from * members + to` is the data that `from` sends to `to`.
struct ChunkSchedule {
  struct Range {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };
  struct Move {
    Rank from = 0;
    Rank to = 0;
    bool adds = false;  // Whether the receiver adds the chunks to its own, or replaces them.
    std::uint32_t first_range = 0;
    std::uint32_t end_range = 0;
  };
  // All moves of a step send the data that their members held before the step.
  struct Step {
    std::size_t end_move = 0;
    std::uint32_t phase = 0;
    std::uint32_t level = 0;  // The level at which its senders and receivers differ.
  };

  CollectiveKind kind = CollectiveKind::kAllReduce;
  Rank members = 0;
  std::uint32_t chunks = 0;
  // The size of each level. A member's index has one digit per level, most significant first.
  std::vector<Rank> levels;
  // If has_shares(kind), the member whose share each chunk is. Empty if the shares are in order.
  std::vector<Rank> owners;
  std::vector<Step> steps;
  std::vector<Move> moves;
  std::vector<Range> ranges;

  std::span<const Move> moves_of(std::size_t step) const {
    return {moves.data() + (step == 0 ? 0 : steps[step - 1].end_move),
            moves.data() + steps[step].end_move};
  }
  std::span<const Range> ranges_of(const Move& move) const {
    return {ranges.data() + move.first_range, ranges.data() + move.end_range};
  }
  std::uint64_t chunks_in(const Move& move) const {
    std::uint64_t count = 0;
    for (const Range& range : ranges_of(move)) count += range.count;
    return count;
  }
  Rank owner_of(std::uint32_t chunk) const {
    return owners.empty() ? chunk / (chunks / members) : owners[chunk];
  }
  // How far apart members are whose digits differ by one at this level.
  Rank stride(std::size_t level) const {
    Rank product = 1;
    for (std::size_t i = level + 1; i < levels.size(); ++i) product *= levels[i];
    return product;
  }
  Rank digit(Rank member, std::size_t level) const {
    return member / stride(level) % levels[level];
  }

  // Starts a move. Call add_chunks() to give it its chunks.
  void begin_move(Rank from, Rank to, bool adds) {
    const auto at = static_cast<std::uint32_t>(ranges.size());
    moves.push_back({from, to, adds, at, at});
  }
  void add_chunks(Range range) {
    Move& move = moves.back();
    if (move.end_range > move.first_range &&
        ranges.back().first + ranges.back().count == range.first) {
      ranges.back().count += range.count;
    } else if (range.count > 0) {
      ranges.push_back(range);
      ++move.end_range;
    }
  }
  void end_step(std::uint32_t phase = 0, std::uint32_t level = 0) {
    steps.push_back({moves.size(), phase, level});
  }
};

// Whether each member starts or ends with a share of the buffer. Chunks must then divide evenly.
constexpr bool has_shares(CollectiveKind kind) {
  using enum CollectiveKind;
  return kind == kAllGather || kind == kReduceScatter || kind == kGather || kind == kScatter;
}

}  // namespace etforge
