// Chunks do not affect each other, so each gets its own symbolic dry run. A member's copy of a
// chunk is a term: one member's input, or the sum of two terms.
#include "etforge/verifier/schedule_proof.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include <fmt/format.h>

namespace etforge {
namespace {

using Term = std::uint32_t;  // A value below `members` is that member's input.
constexpr Term kNoTerm = ~Term{0};

// The moves that carry each chunk, in order.
class MovesByChunk {
 public:
  explicit MovesByChunk(const ChunkSchedule& schedule) : starts_(std::size_t{schedule.chunks} + 2) {
    const auto for_each_mention = [&](auto visit) {
      for (std::uint32_t move = 0; move < schedule.moves.size(); ++move) {
        for (const ChunkSchedule::Range range : schedule.ranges_of(schedule.moves[move])) {
          for (std::uint32_t i = 0; i < range.count; ++i) visit(range.first + i, move);
        }
      }
    };
    for_each_mention([&](std::uint32_t chunk, std::uint32_t) { ++starts_[chunk + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    moves_.resize(starts_.back());
    for_each_mention(
        [&](std::uint32_t chunk, std::uint32_t move) { moves_[starts_[chunk + 1]++] = move; });
  }

  std::span<const std::uint32_t> of(std::uint32_t chunk) const {
    return {moves_.data() + starts_[chunk], moves_.data() + starts_[chunk + 1]};
  }

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> moves_;
};

class ChunkDryRun {
 public:
  explicit ChunkDryRun(const ChunkSchedule& schedule)
      : schedule_(schedule), places_(schedule.members) {
    using enum CollectiveKind;
    const CollectiveKind kind = schedule.kind;
    is_sum_ = kind == kAllReduce || kind == kReduceScatter || kind == kReduce;
  }

  std::optional<std::string> run(std::uint32_t chunk, std::span<const std::uint32_t> moves) {
    chunk_ = chunk;
    sums_.clear();
    known_sums_.clear();
    while (!moves.empty()) {
      const auto step =
          std::ranges::upper_bound(schedule_.steps, moves[0], {}, &ChunkSchedule::Step::end_move);
      const std::size_t count = std::ranges::lower_bound(moves, step->end_move) - moves.begin();
      if (std::optional<std::string> fault =
              run_step(step - schedule_.steps.begin(), moves.first(count)))
        return fault;
      moves = moves.subspan(count);
    }
    std::vector<bool> is_right(schedule_.members + sums_.size());
    const auto [first, end] = receivers();
    for (Rank member = first; member < end; ++member) {
      const Term term = place_of(member).term;
      if (term == kNoTerm) return fmt::format("member {} ends without {}", member, chunk_text());
      if (is_right[term]) continue;
      if (const std::optional<std::string> fault = check_inputs(term))
        return fmt::format("member {} ends with {}, but {}", member, chunk_text(), *fault);
      is_right[term] = true;
    }
    return std::nullopt;
  }

 private:
  struct Place {
    std::uint32_t chunk = ~std::uint32_t{0};  // If not `chunk_`, place_of() resets this entry.
    Term term = kNoTerm;
    std::ptrdiff_t written_in = -1;
    bool was_replaced = false;
  };

  // Returns the member that starts with the current chunk, if the collective does not reduce.
  Rank source() const {
    using enum CollectiveKind;
    if (schedule_.kind == kAllToAll) return chunk_ / schedule_.members;
    return schedule_.kind == kAllGather || schedule_.kind == kGather ? schedule_.owner_of(chunk_)
                                                                     : 0;
  }

  std::pair<Rank, Rank> receivers() const {
    using enum CollectiveKind;
    const CollectiveKind kind = schedule_.kind;
    if (kind == kAllReduce || kind == kAllGather || kind == kBroadcast)
      return {0, schedule_.members};
    Rank only = kind == kAllToAll ? chunk_ % schedule_.members : 0;
    if (kind == kReduceScatter || kind == kScatter) only = schedule_.owner_of(chunk_);
    return {only, only + 1};
  }

  Place& place_of(Rank member) {
    Place& place = places_[member];
    if (place.chunk != chunk_) place = {chunk_, is_sum_ || member == source() ? member : kNoTerm};
    return place;
  }

  std::string chunk_text() const {
    if (schedule_.kind != CollectiveKind::kAllToAll) return fmt::format("chunk {}", chunk_);
    return fmt::format("chunk {} (from member {} for member {})", chunk_, source(),
                       receivers().first);
  }

  std::optional<std::string> run_step(std::ptrdiff_t step, std::span<const std::uint32_t> moves) {
    sent_.clear();
    for (const std::uint32_t index : moves) {
      const Rank from = schedule_.moves[index].from;
      if (sent_.emplace_back(place_of(from).term) == kNoTerm)
        return fmt::format("in step {}, member {} sends {}, which it does not have", step, from,
                           chunk_text());
    }
    for (std::size_t i = 0; i < moves.size(); ++i) {
      const ChunkSchedule::Move& move = schedule_.moves[moves[i]];
      Place& place = place_of(move.to);
      if (place.written_in == step && (place.was_replaced || !move.adds))
        return fmt::format(
            "in step {}, member {} gets {} twice, and a copy would overwrite the other", step,
            move.to, chunk_text());
      if (move.adds && place.term == kNoTerm)
        return fmt::format("in step {}, member {} is to add to {}, which it does not have", step,
                           move.to, chunk_text());
      place = {chunk_, move.adds ? sum_of(place.term, sent_[i]) : sent_[i], step, !move.adds};
    }
    return std::nullopt;
  }

  // Members that add the same terms share the result, which is then checked once.
  Term sum_of(Term a, Term b) {
    const auto [entry, is_new] = known_sums_.try_emplace(
        std::uint64_t{std::min(a, b)} << 32U | std::max(a, b), schedule_.members + sums_.size());
    if (is_new) sums_.emplace_back(a, b);
    return entry->second;
  }

  // Checks that `term` has each member's input exactly once. It stops at the first repeat.
  std::optional<std::string> check_inputs(Term term) {
    if (!is_sum_ && term < schedule_.members) return std::nullopt;
    std::vector<bool> is_counted(schedule_.members);
    for (std::vector<Term> open = {term}; !open.empty();) {
      const Term next = open.back();
      open.pop_back();
      if (next >= schedule_.members) {
        open.insert(open.end(), {sums_[next - schedule_.members].first,
                                 sums_[next - schedule_.members].second});
      } else if (is_counted[next]) {
        return fmt::format("member {}'s data is counted twice in it", next);
      } else {
        is_counted[next] = true;
      }
    }
    const auto missing = std::find(is_counted.begin(), is_counted.end(), false);
    if (missing == is_counted.end()) return std::nullopt;
    return fmt::format("member {}'s data is missing from it", missing - is_counted.begin());
  }

  const ChunkSchedule& schedule_;
  bool is_sum_ = false;
  std::uint32_t chunk_ = 0;
  std::vector<Place> places_;
  std::vector<std::pair<Term, Term>> sums_;
  std::unordered_map<std::uint64_t, Term> known_sums_;
  std::vector<Term> sent_;
};

}  // namespace

bool is_provable(const ChunkSchedule& schedule) {
  constexpr std::uint64_t kMostMentions = 40'000'000;
  std::uint64_t mentions = schedule.chunks;
  for (const ChunkSchedule::Range& range : schedule.ranges) mentions += range.count;
  return mentions <= kMostMentions;
}

std::optional<std::string> find_fault(const ChunkSchedule& schedule) {
  const MovesByChunk moves(schedule);
  ChunkDryRun dry_run(schedule);
  for (std::uint32_t chunk = 0; chunk < schedule.chunks; ++chunk) {
    if (std::optional<std::string> fault = dry_run.run(chunk, moves.of(chunk))) return fault;
  }
  return std::nullopt;
}

}  // namespace etforge
