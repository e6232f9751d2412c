#include "etforge/generator/ranks/rank_view.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

namespace etforge::language {
namespace {

// The first number of a question, so that questions of different kinds differ.
enum Topic : std::uint8_t { kMembership, kValue, kComparison, kAmong, kDistance, kSelf, kPeerRank };

constexpr std::size_t kMostSteps = 8;

std::int64_t value_for(const Coordinate& coordinate, Rank rank) {
  std::int64_t value = coordinate.axis.as<AxisValue>().group.index_of(rank).value_or(0);
  for (const auto [op, operand] : coordinate.steps) {
    if (op == Operator::kAdd) value += operand;
    if (op == Operator::kMultiply) value *= operand;
    if (op == Operator::kFloorDivide) value = floor_divide(value, operand);
    if (op == Operator::kModulo) value -= operand * floor_divide(value, operand);
  }
  return value;
}

std::vector<std::int64_t> question_about(Topic topic, const Coordinate& coordinate) {
  std::vector<std::int64_t> question = {topic, coordinate.axis.as<AxisValue>().id,
                                        std::ssize(coordinate.steps)};
  for (const auto [op, operand] : coordinate.steps)
    question.insert(question.end(), {static_cast<int>(op), operand});
  return question;
}

std::vector<std::int64_t> question_about(Topic topic, const Peer& peer) {
  std::vector<std::int64_t> question = {topic, static_cast<int>(peer.kind), peer.value,
                                        peer.axis.origin()};
  for (const Axis::Digit digit : peer.axis.digits())
    question.insert(question.end(), {digit.stride, digit.size});
  return question;
}

bool is_plain_integer(const Value& value) {
  return value.is(Kind::kInt) && value.measure() == measures::kPlain;
}

// Appends an operation to a coordinate. Empty if it could overflow or divide by zero on some rank.
std::optional<Value> extend(const Coordinate& coordinate, Operator op, std::int64_t operand,
                            bool operand_first) {
  constexpr std::int64_t kSafe = std::int64_t{1} << 31U;
  if (coordinate.steps.size() >= kMostSteps || coordinate.bound > kSafe || operand > kSafe ||
      operand < -kSafe)
    return std::nullopt;
  Value result = Value::make<Coordinate>(coordinate);
  auto& next = result.as<Coordinate>();
  if (op == Operator::kSubtract && operand_first) next.steps.push_back({Operator::kMultiply, -1});
  if (op == Operator::kAdd || op == Operator::kSubtract) {
    next.steps.push_back(
        {Operator::kAdd, op == Operator::kAdd || operand_first ? operand : -operand});
    next.bound += std::abs(operand);
  } else if (op == Operator::kMultiply) {
    next.steps.push_back({op, operand});
    next.bound *= std::abs(operand);
  } else if ((op == Operator::kFloorDivide || op == Operator::kModulo) && !operand_first &&
             operand > 0) {
    next.steps.push_back({op, operand});
    if (op == Operator::kModulo) next.bound = operand;
  } else {
    return std::nullopt;
  }
  return result;
}

}  // namespace

RankView::RankView(const WorkloadOptions& options, Candidates candidates, SplitOff split_off)
    : options_(options),
      split_off_(std::move(split_off)),
      ranks_(std::move(candidates.ranks)),
      agreed_(candidates.answered) {}

void RankView::begin(Rank num_npus) {
  num_npus_ = num_npus;
  if (!ranks_.empty()) return;
  ranks_.resize(options_.fold ? num_npus : 1);
  std::iota(ranks_.begin(), ranks_.end(), 0);
  for (Rank other = ranks_.size(); other < num_npus; ++other) split_off_({.ranks = {other}});
}

Rank RankView::num_npus() const {
  if (num_npus_ == 0 && awaits_axes_) {
    throw Error(code::kBadMesh, "the ranks are used before the mesh is complete",
                "a later import adds axes to it, so move this after that import");
  }
  if (num_npus_ == 0) {
    throw Error(code::kBadMesh, "the ranks are used before the mesh is declared",
                "move `mesh` further up");
  }
  return num_npus_;
}

const Shape& RankView::shape() {
  if (!shape_) shape_ = options_.shape(num_npus());
  return *shape_;
}

template <typename Answer>
std::int64_t RankView::ask(Question question, Answer answer_for) {
  has_looked_ = true;
  const std::int64_t answer = answer_for(rank());
  if (ranks_.size() == 1 || !asked_.insert(std::move(question)).second || asked_.size() <= agreed_)
    return answer;
  std::map<std::int64_t, std::vector<Rank>> others;
  std::erase_if(ranks_, [&](Rank other) {
    const std::int64_t theirs = answer_for(other);
    if (theirs != answer) others[theirs].push_back(other);
    return theirs != answer;
  });
  for (auto& [theirs, ranks] : others) split_off_({std::move(ranks), asked_.size()});
  return answer;
}

Value RankView::add_part(const Value& over, const std::string& prefix) {
  const AxisValue& given = over.as<AxisValue>();
  Part part = parts_[given.part];
  part.mesh.clear();
  part.is_here = takes_part() && is_member(over);
  std::optional<Axis> axis = given.group.axis();
  if (given.group.is_axis()) {
    const Value& around = given.part == 0 ? world_of_job() : part.world;
    part.copies *= around.as<AxisValue>().group.size() / axis->size();
  } else {
    const std::vector<Rank> members = given.group.members(0);
    axis = Axis::of_members(members, num_npus());
    part.origin = axis ? 0 : members[0];
    if (!axis) axis = Axis::through(members);
    if (!axis) {
      throw Error(code::kBadMesh, "the ranks of a part must rise in a regular pattern",
                  "give a run of ranks, as in `over = 8..32`, or an axis");
    }
    part.holders = given.group;
    part.first = members[0];
  }
  part.is_whole_job = *axis == Axis(1, num_npus());
  if (axis->size() == num_npus()) part.holders.reset();
  parts_.push_back(std::move(part));
  return parts_.back().world = make_axis(Group(*axis), prefix + "world", parts_.size() - 1);
}

void RankView::enter_part(std::uint32_t part) {
  if (!takes_part()) ranks_.swap(own_ranks_);
  part_ = part;
  if (takes_part()) return;
  ranks_.swap(own_ranks_);
  ranks_.assign(1, parts_[part].first);
}

std::uint32_t RankView::common_part(const AxisValue& a, const AxisValue& b) const {
  if (a.part != b.part && parts_[a.part].holders != parts_[b.part].holders) {
    throw Error(code::kBadMesh,
                fmt::format("`{}` and `{}` belong to parts on different ranks", a.name, b.name));
  }
  return std::min(a.part, b.part);
}

Rank RankView::in_job(Rank rank) {
  if (sees_whole_job()) return rank;
  const Axis& axis = world().as<AxisValue>().group.axis();
  return rank_of({Peer::Kind::kAt, 0, axis}) + axis.offset(rank);
}

Value RankView::make_axis(const Group& group, std::string name, std::uint32_t part) {
  const Rank origin = parts_[part].origin;
  Group placed = origin != 0 && group.is_axis() ? Group(group.axis().starting_at(origin)) : group;
  const std::uint32_t id = axis_ids_.emplace(placed, axis_ids_.size()).first->second;
  index_is_settled_.resize(axis_ids_.size());
  return Value::make<AxisValue>(std::move(placed), std::move(name), id, part);
}

const Value& RankView::world_of_job() {
  Value& world = parts_[0].world;
  if (!world.is_set()) world = make_axis(Group(Axis(1, num_npus())), "world", 0);
  return world;
}

const Value& RankView::world() { return part_ == 0 ? world_of_job() : parts_[part_].world; }

bool RankView::is_member(const Value& axis) {
  const AxisValue& value = axis.as<AxisValue>();
  if (is_outside(value)) return false;
  if (value.group.is_axis()) return true;
  return ask({kMembership, value.id},
             [&](Rank rank) { return value.group.index_of(rank).has_value(); }) != 0;
}

bool RankView::has_member(const Value& axis, Rank other) {
  const AxisValue& value = axis.as<AxisValue>();
  if (!value.group.is_axis()) return value.group.index_of(other).has_value();
  const std::optional<Group>& holders = parts_[value.part].holders;
  if (holders && !holders->index_of(other)) return false;
  return value.group.member(other, 0) == rank_of(member_at(axis, 0));
}

Peer RankView::member_at(const Value& axis, Rank index) const {
  const AxisValue& value = axis.as<AxisValue>();
  if (value.group.is_axis() && !is_outside(value))
    return {Peer::Kind::kAt, index, value.group.axis()};
  return {.value = value.group.member(parts_[value.part].first, index)};
}

Value RankView::index_on(const Value& axis) {
  const AxisValue& value = axis.as<AxisValue>();
  has_looked_ = true;
  if (!is_member(axis)) {
    throw Error(code::kOutOfRange, "this rank is not in the group, so it has no place in it",
                "test with `rank in` the group first");
  }
  if (ranks_.size() == 1 || value.group.size() == 1 || index_is_settled_[value.id]) {
    return Value::integer(*value.group.index_of(rank()));
  }
  return Value::make<Coordinate>(axis, value.group.size());
}

std::int64_t RankView::settled_index_on(const Value& axis) {
  Value index = index_on(axis);
  settle(index);
  return index.as_int();
}

bool RankView::is_opaque(const Coordinate& coordinate) const {
  if (coordinate.sample.is_set()) return true;
  const auto merges_ranks = [](Coordinate::Step step) {
    return step.op == Operator::kFloorDivide || step.op == Operator::kModulo;
  };
  return options_.allows_outline && ranks_.size() > 1 && part_ == 0 &&
         coordinate.axis.as<AxisValue>().group.size() == num_npus_ &&
         std::ranges::none_of(coordinate.steps, merges_ranks);
}

Value RankView::sample_of(const Value& value) const {
  if (!value.is(Kind::kCoordinate)) return value;
  const Coordinate& coordinate = value.as<Coordinate>();
  return coordinate.sample.is_set() ? coordinate.sample
                                    : Value::integer(value_for(coordinate, rank()));
}

Value RankView::make_opaque(Value sample) {
  note_outline();
  Value result = Value::make<Coordinate>(Value(), 0);
  result.as<Coordinate>().sample = std::move(sample);
  return result;
}

Value RankView::settle_coordinate(const Coordinate& coordinate) {
  if (coordinate.sample.is_set()) throw OutlineFails();
  const std::uint32_t id = coordinate.axis.as<AxisValue>().id;
  if (ranks_.size() == 1 || index_is_settled_[id])
    return Value::integer(value_for(coordinate, rank()));
  if (coordinate.steps.empty()) index_is_settled_[id] = true;
  return Value::integer(ask(question_about(kValue, coordinate),
                            [&](Rank rank) { return value_for(coordinate, rank); }));
}

std::optional<Value> RankView::apply_lazily(Operator op, const Value& left, const Value& right) {
  const bool operand_first = !left.is(Kind::kCoordinate);
  const Coordinate& coordinate = (operand_first ? right : left).as<Coordinate>();
  const Value& operand = operand_first ? left : right;
  if (coordinate.sample.is_set() || ranks_.size() == 1 ||
      index_is_settled_[coordinate.axis.as<AxisValue>().id])
    return std::nullopt;

  if (op == Operator::kIn && operand.is(Kind::kList) && !operand_first) {
    std::vector<std::int64_t> sorted;
    for (const Value& item : operand.as<List>().items) {
      if (!is_plain_integer(item)) return std::nullopt;
      sorted.push_back(item.as_int());
    }
    std::ranges::sort(sorted);
    Question question = question_about(kAmong, coordinate);
    question.insert(question.end(), sorted.begin(), sorted.end());
    return Value::boolean(ask(std::move(question), [&](Rank rank) {
                            return std::ranges::binary_search(sorted, value_for(coordinate, rank));
                          }) != 0);
  }
  if (op == Operator::kIn && operand.is(Kind::kAxis) && !operand_first) {
    const bool is_rank = coordinate.steps.empty() &&
                         coordinate.axis.as<AxisValue>().id == world().as<AxisValue>().id;
    return is_rank ? std::optional(Value::boolean(is_member(operand))) : std::nullopt;
  }
  if (!is_plain_integer(operand)) return std::nullopt;
  const std::int64_t number = operand.as_int();
  if (!is_comparison(op)) return extend(coordinate, op, number, operand_first);
  Question question = question_about(kComparison, coordinate);
  question.insert(question.end(), {static_cast<int>(op), number, operand_first ? 1 : 0});
  return Value::boolean(ask(std::move(question), [&](Rank rank) {
                          const std::int64_t value = value_for(coordinate, rank);
                          return holds(op, operand_first ? number <=> value : value <=> number);
                        }) != 0);
}

Peer RankView::to_peer(const Value& value, std::string_view what) {
  if (value.is(Kind::kPeer)) return value.as<PeerValue>().peer;
  const AxisValue& all = world().as<AxisValue>();
  const Axis& axis = all.group.axis();
  const std::int64_t count = axis.size();
  if (!value.is(Kind::kCoordinate)) {
    if (!value.is_number()) wrong_type(what, "a peer, such as `pp.next`, or a rank", value);
    const std::int64_t number = to_whole_between(value, what, 0, count - 1);
    return sees_whole_job() ? Peer{.value = number} : Peer{Peer::Kind::kAt, number, axis};
  }
  // Ranks that all send to (rank + 1) % num_npus stay one class: only the distance matters.
  const Coordinate& coordinate = value.as<Coordinate>();
  if (coordinate.sample.is_set()) throw OutlineFails();
  Question question = question_about(kDistance, coordinate);
  question.push_back(all.id);
  const std::int64_t distance = ask(std::move(question), [&](Rank rank) {
    const std::int64_t peer = value_for(coordinate, rank);
    return peer < 0 || peer >= count ? -1 : (peer + count - axis.index_of(rank)) % count;
  });
  to_whole_between(Value::integer(value_for(coordinate, rank())), what, 0, count - 1);
  return {Peer::Kind::kShift, distance, axis};
}

bool RankView::is_self(const Peer& peer) {
  if (peer.kind == Peer::Kind::kShift) return peer.value == 0;
  if (ranks_.size() == 1) {
    has_looked_ = true;
    return peer.of(rank()) == rank();
  }
  return ask(question_about(kSelf, peer), [&](Rank rank) { return peer.of(rank) == rank; }) != 0;
}

Rank RankView::rank_of(const Peer& peer) {
  return static_cast<Rank>(
      ask(question_about(kPeerRank, peer), [&](Rank rank) { return peer.of(rank); }));
}

}  // namespace etforge::language
