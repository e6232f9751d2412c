#include "etforge/collectives/member_program.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "etforge/trace/folding.h"

namespace etforge {
namespace {

using Message = MemberPrograms::Message;

Rank common_bit(const ChunkSchedule& schedule, std::size_t step) {
  const std::size_t level = schedule.steps[step].level;
  Rank bit = 0;
  for (const ChunkSchedule::Move& move : schedule.moves_of(step)) {
    const Rank flipped = schedule.digit(move.from, level) ^ schedule.digit(move.to, level);
    if (!std::has_single_bit(flipped) || (bit != 0 && flipped != bit)) return 0;
    bit = flipped;
  }
  return bit != 0 && schedule.levels[level] % (2 * bit) == 0 ? bit : 0;
}

// For each move, the one whose chunks it passes on. Empty unless the schedule has channels.
std::vector<std::uint32_t> find_forwarded_moves(const ChunkSchedule& schedule) {
  if (schedule.steps.size() < 3 || schedule.kind == CollectiveKind::kAllToAll) return {};
  const auto branches = [&](const ChunkSchedule::Move& move) {
    return move.from == schedule.moves[0].from && move.to != schedule.moves[0].to;
  };
  if (std::ranges::none_of(schedule.moves_of(0), branches)) return {};
  std::vector<std::uint32_t> forwarded(schedule.moves.size());
  std::map<std::tuple<Rank, std::uint32_t, std::uint32_t>, std::uint32_t> brought;
  for (std::size_t step = 0; step < schedule.steps.size(); ++step) {
    auto earlier = std::exchange(brought, {});
    for (const ChunkSchedule::Move& move : schedule.moves_of(step)) {
      if (schedule.ranges_of(move).size() != 1) return {};
      const auto [first, count] = schedule.ranges_of(move)[0];
      const auto number = static_cast<std::uint32_t>(&move - schedule.moves.data());
      if (!brought.try_emplace({move.to, first, count}, number).second) return {};
      if (step == 0) continue;
      const auto source = earlier.extract({move.from, first, count});
      if (!source) return {};
      forwarded[number] = source.mapped();
    }
    if (!earlier.empty()) return {};
  }
  return forwarded;
}

// Turns each send's `forwards` from the number of a move into a place among the receives.
void find_places_of_receives(std::vector<Message>& messages) {
  std::map<std::uint32_t, std::uint32_t> places;
  std::uint32_t place = 0;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (i > 0 && messages[i - 1].step != messages[i].step) place = 0;
    const std::uint32_t move = std::exchange(messages[i].forwards, 0);
    if (!messages[i].is_send) {
      places[move] = place++;
    } else if (messages[i].step > 0) {
      messages[i].forwards = places.extract(move).mapped();
    }
  }
}

void merge_neighbours(std::vector<Message>& messages) {
  std::size_t kept = 0;
  for (Message& next : messages) {
    Message* last = kept == 0 ? nullptr : &messages[kept - 1];
    if (last && last->step == next.step && last->is_send == next.is_send &&
        last->partner == next.partner) {
      last->chunks += next.chunks;
      last->added += next.added;
      last->moves.insert(last->moves.end(), next.moves.begin(), next.moves.end());
    } else {
      std::swap(messages[kept++], next);
    }
  }
  messages.resize(kept);
}

}  // namespace

MemberPrograms::MemberPrograms(const ChunkSchedule& source)
    : schedule(source), messages(source.members) {
  const std::vector<std::uint32_t> forwarded = find_forwarded_moves(schedule);
  has_channels = !forwarded.empty();
  for (std::uint32_t step = 0; step < schedule.steps.size(); ++step) {
    flipped_bit.push_back(common_bit(schedule, step));
    for (const ChunkSchedule::Move& move : schedule.moves_of(step)) {
      const std::uint64_t chunks = schedule.chunks_in(move);
      Message message{step, false, move.from, chunks, move.adds ? chunks : 0};
      if (schedule.kind == CollectiveKind::kAllToAll)
        message.moves.push_back(&move - schedule.moves.data());
      if (has_channels) message.forwards = &move - schedule.moves.data();
      messages[move.to].push_back(message);
      if (has_channels) message.forwards = forwarded[message.forwards];
      message.is_send = true;
      message.partner = move.to;
      messages[move.from].push_back(std::move(message));
    }
  }
  SignatureTable table;
  std::vector<std::uint32_t> signature;
  for (Rank member = 0; member < schedule.members; ++member) {
    std::ranges::stable_sort(messages[member], {}, [&](const Message& message) {
      return std::tuple(message.step, message.is_send, distance(member, message));
    });
    (has_channels ? find_places_of_receives : merge_neighbours)(messages[member]);
    signature.clear();
    for (const Message& message : messages[member]) {
      signature.insert(signature.end(),
                       {message.step, message.is_send ? 1U : 0U,
                        flipped_bit[message.step] != 0 ? 0 : distance(member, message),
                        static_cast<std::uint32_t>(message.chunks),
                        static_cast<std::uint32_t>(message.added), message.forwards});
    }
    roles.push_back(table.number(signature));
  }
}

Rank MemberPrograms::distance(Rank member, const Message& message) const {
  const std::size_t level = schedule.steps[message.step].level;
  const Rank size = schedule.levels[level];
  return (schedule.digit(message.partner, level) + size - schedule.digit(member, level)) % size;
}

}  // namespace etforge
