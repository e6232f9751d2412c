#include "etforge/generator/ranks/rank_view.h"

#include <algorithm>
#include <numeric>

namespace etforge::language {
namespace {

// The first number of a question, so that questions of different kinds differ.
enum Topic : std::uint8_t { kMembership, kValue, kComparison, kAmong, kDistance, kSelf, kPeerRank };

constexpr std::size_t kMostSteps = 8;

std::int64_t value_for(const Coordinate& coordinate, Rank rank) {
  std::int64_t value = *coordinate.axis.as<AxisValue>().group.index_of(rank);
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
  std::vector<std::int64_t> question = {topic, static_cast<int>(peer.kind), peer.value};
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

Value RankView::make_axis(const Group& group, std::string name) {
  const std::uint32_t id = axis_ids_.emplace(group, axis_ids_.size()).first->second;
  index_is_settled_.resize(axis_ids_.size());
  return Value::make<AxisValue>(group, std::move(name), id);
}

const Value& RankView::world() {
  if (!world_.is_set()) world_ = make_axis(Group(Axis(1, num_npus())), "world");
  return world_;
}

bool RankView::is_member(const Value& axis) {
  const AxisValue& value = axis.as<AxisValue>();
  if (value.group.is_axis()) return true;
  return ask({kMembership, value.id},
             [&](Rank rank) { return value.group.index_of(rank).has_value(); }) != 0;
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

Value RankView::settle_coordinate(const Coordinate& coordinate) {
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
  if (ranks_.size() == 1 || index_is_settled_[coordinate.axis.as<AxisValue>().id])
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
  const std::int64_t count = num_npus();
  if (!value.is(Kind::kCoordinate)) {
    if (!value.is_number()) wrong_type(what, "a peer, such as `pp.next`, or a rank", value);
    return {.value = to_whole_between(value, what, 0, count - 1)};
  }
  // Ranks that all send to (rank + 1) % num_npus stay one class: only the distance matters.
  const Coordinate& coordinate = value.as<Coordinate>();
  const std::int64_t distance = ask(question_about(kDistance, coordinate), [&](Rank rank) {
    const std::int64_t peer = value_for(coordinate, rank);
    return peer < 0 || peer >= count ? -1 : (peer + count - rank) % count;
  });
  to_whole_between(Value::integer(value_for(coordinate, rank())), what, 0, count - 1);
  return {Peer::Kind::kShift, distance, Axis(1, num_npus())};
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
