// A phase runs one level's schedule on every line of members that differ only in that level. A
// chunk's number also has a digit for each level, so one chunk of a level is a range of chunks.
#include "etforge/collectives/hierarchy.h"

#include <algorithm>
#include <numeric>

namespace etforge {
namespace {

class Composer {
 public:
  Composer(CollectiveKind kind, std::span<const Rank> levels, const Limits& limits)
      : whole_{kind,
               std::reduce(levels.begin(), levels.end(), Rank{1}, std::multiplies()),
               0,
               {levels.begin(), levels.end()}},
        limits_(limits),
        radices_(levels.size(), 1) {}

  ChunkSchedule run(const LevelSchedule& schedule_of) && {
    std::vector<std::pair<std::uint32_t, const ChunkSchedule*>> phases;
    for (const auto& [level, kind] : phase_kinds()) {
      const ChunkSchedule* part = &schedule_of(level, kind);
      phases.emplace_back(level, part);
      radices_[level] = std::lcm<std::uint64_t>(radices_[level], part->chunks);
    }
    std::uint64_t chunks = 1;
    for (const std::uint64_t radix : radices_) {
      if (__builtin_mul_overflow(chunks, radix, &chunks) || chunks > INT32_MAX)
        throw Error(code::kLimit, "its levels together have more than 2^31 chunks");
    }
    whole_.chunks = chunks;
    for (std::uint32_t chunk = 0; has_shares(whole_.kind) && chunk < chunks; ++chunk)
      whole_.owners.push_back(owner_of(chunk));
    for (std::uint32_t phase = 0; phase < phases.size(); ++phase)
      add_phase(phase, phases[phase].first, *phases[phase].second);
    return std::move(whole_);
  }

 private:
  // Reductions and scatters go outwards through the levels, and gathers and broadcasts inwards.
  std::vector<std::pair<std::uint32_t, CollectiveKind>> phase_kinds() const {
    using enum CollectiveKind;
    const CollectiveKind kind = whole_.kind;
    const auto last = static_cast<std::uint32_t>(whole_.levels.size() - 1);
    std::vector<std::pair<std::uint32_t, CollectiveKind>> phases;
    for (std::uint32_t level = 0; level <= last; ++level)
      phases.emplace_back(level, kind == kAllReduce && level < last ? kReduceScatter : kind);
    for (std::uint32_t level = last; kind == kAllReduce && level-- > 0;)
      phases.emplace_back(level, kAllGather);
    if (kind == kAllGather || kind == kGather || kind == kBroadcast) std::ranges::reverse(phases);
    return phases;
  }

  std::uint32_t chunk_stride(std::size_t level) const {
    return std::reduce(radices_.begin() + static_cast<std::ptrdiff_t>(level) + 1, radices_.end(),
                       std::uint64_t{1}, std::multiplies());
  }

  Rank owner_of(std::uint32_t chunk) const {
    Rank owner = 0;
    for (std::size_t level = 0; level < radices_.size(); ++level)
      owner += chunk / chunk_stride(level) % radices_[level] /
               (radices_[level] / whole_.levels[level]) * whole_.stride(level);
    return owner;
  }

  // In a collective with a root, only the lines on a path from or to the root move anything.
  bool takes_part(Rank line, std::size_t level) const {
    using enum CollectiveKind;
    if (whole_.kind == kBroadcast || whole_.kind == kReduce) return line < whole_.stride(level);
    return (whole_.kind != kGather && whole_.kind != kScatter) || line % whole_.stride(level) == 0;
  }

  // Returns the first chunk of each block that a line works on: its members' inner shares.
  std::vector<std::uint32_t> blocks_of(Rank line, std::size_t level) const {
    const bool is_whole =
        whole_.kind == CollectiveKind::kBroadcast || whole_.kind == CollectiveKind::kReduce;
    std::vector<std::uint32_t> blocks = {0};
    for (std::size_t inner = 0; inner < level; ++inner) {
      const std::uint32_t count = radices_[inner] / (is_whole ? 1 : whole_.levels[inner]);
      const std::uint32_t first = is_whole ? 0 : whole_.digit(line, inner) * count;
      std::vector<std::uint32_t> finer;
      for (const std::uint32_t block : blocks) {
        for (std::uint32_t i = 0; i < count; ++i)
          finer.push_back(block + (first + i) * chunk_stride(inner));
      }
      blocks = std::move(finer);
    }
    return blocks;
  }

  // In an all-to-all, a line holds data that is routed in the inner levels but not the outer ones.
  void add_pairs(Rank line, std::size_t level, ChunkSchedule::Range range) {
    const Rank size = whole_.levels[level];
    const Rank stride = whole_.stride(level);
    for (std::uint32_t pair = range.first; pair < range.first + range.count; ++pair) {
      const Rank to = line - line % stride + pair % size * stride;
      for (Rank from = pair / size * stride + line % stride; from < whole_.members;
           from += size * stride)
        whole_.add_chunks({from * whole_.members + to, stride});
    }
  }

  void add_phase(std::uint32_t phase, std::uint32_t level, const ChunkSchedule& part) {
    const Rank stride = whole_.stride(level);
    const bool is_all_to_all = whole_.kind == CollectiveKind::kAllToAll;
    const std::uint32_t scale = radices_[level] / part.chunks * chunk_stride(level);
    std::vector<std::pair<Rank, std::vector<std::uint32_t>>> lines;
    for (Rank line = 0; line < whole_.members; ++line) {
      if (whole_.digit(line, level) == 0 && takes_part(line, level))
        lines.emplace_back(line,
                           is_all_to_all ? std::vector<std::uint32_t>() : blocks_of(line, level));
    }
    for (std::size_t step = 0; step < part.steps.size(); ++step) {
      for (const auto& [line, blocks] : lines) {
        for (const ChunkSchedule::Move& move : part.moves_of(step)) {
          whole_.begin_move(line + move.from * stride, line + move.to * stride, move.adds);
          for (const ChunkSchedule::Range range : part.ranges_of(move)) {
            if (is_all_to_all) add_pairs(line, level, range);
            for (const std::uint32_t block : blocks)
              whole_.add_chunks({block + range.first * scale, range.count * scale});
          }
        }
        if (whole_.ranges.size() > std::min<std::uint64_t>(limits_.max_nodes, INT32_MAX))
          exceed_limit("it has too many moves", "max_nodes", limits_.max_nodes);
      }
      whole_.end_step(phase, level);
    }
  }

  ChunkSchedule whole_;
  const Limits& limits_;
  std::vector<std::uint64_t> radices_;  // The number of chunks in each level.
};

}  // namespace

ChunkSchedule compose(CollectiveKind kind, std::span<const Rank> levels,
                      const LevelSchedule& schedule_of, const Limits& limits) {
  return Composer(kind, levels, limits).run(schedule_of);
}

}  // namespace etforge
