#pragma once

#include <functional>
#include <map>
#include <optional>
#include <unordered_set>
#include <vector>

#include "etforge/base/hash.h"
#include "etforge/generator/ranks/workload_options.h"
#include "etforge/generator/values/rank_values.h"

namespace etforge::language {

// Ranks that have given the same answer to each of the program's questions so far.
struct Candidates {
  std::vector<Rank> ranks;   // Rising. Empty means all, before their number is known.
  std::size_t answered = 0;  // How many of the program's questions they are known to agree on.
};

// Answers the program's questions about its rank. One evaluation runs for many ranks at once: each
// question gets the lowest rank's answer, and ranks that would answer differently are split off, to
// be evaluated from the start as a class of their own.
class RankView {
 public:
  using SplitOff = std::function<void(Candidates)>;
  RankView(const WorkloadOptions& options, Candidates candidates, SplitOff split_off);

  // Call this once the mesh fixes the number of NPUs. Until then, most methods throw Error.
  void begin(Rank num_npus);
  Rank num_npus() const;
  const Shape& shape();

  Rank rank() const { return ranks_.empty() ? 0 : ranks_[0]; }
  std::vector<Rank> take_ranks() { return std::move(ranks_); }
  // Whether the program has looked at the rank at all, so that an error may depend on it.
  bool has_looked() const { return has_looked_; }

  Value make_axis(const Group& group, std::string name);
  Value add_mesh_axis(const Axis& axis, const std::string& name) {
    return mesh_.emplace_back(make_axis(Group(axis), name));
  }
  const std::vector<Value>& mesh() const { return mesh_; }
  const Value& world();
  bool is_member(const Value& axis);
  // Returns `rank`. It has a fast path, since programs whose ranks all differ read it constantly.
  Value rank_value() {
    if (ranks_.size() != 1 || num_npus_ == 0) return index_on(world());
    has_looked_ = true;
    return Value::integer(ranks_[0]);
  }
  // The rank's index on the axis: an integer, or a coordinate if it may yet differ.
  Value index_on(const Value& axis);
  std::int64_t settled_index_on(const Value& axis);
  // Returns the rank's number, which splits the class into single ranks.
  Rank own_rank() { return static_cast<Rank>(settled_index_on(world())); }

  // Turns a coordinate into an integer, splitting the class by its value. Leaves other values.
  void settle(Value& value) {
    if (value.is(Kind::kCoordinate)) value = settle_coordinate(value.as<Coordinate>());
  }
  // Evaluates `left op right` without settling its coordinate operand. Empty if that is impossible.
  std::optional<Value> apply_lazily(Operator op, const Value& left, const Value& right);

  // Converts a peer value or a rank's number. `what` names the value in messages.
  Peer to_peer(const Value& value, std::string_view what);
  bool is_self(const Peer& peer);
  Rank rank_of(const Peer& peer);

 private:
  using Question = std::vector<std::int64_t>;

  // Returns the answer for rank(), and splits off the ranks whose answer differs.
  template <typename Answer>
  std::int64_t ask(Question question, Answer answer_for);
  Value settle_coordinate(const Coordinate& coordinate);

  const WorkloadOptions& options_;
  SplitOff split_off_;
  std::vector<Rank> ranks_;
  std::size_t agreed_;
  std::unordered_set<Question, VectorHash> asked_;
  bool has_looked_ = false;
  Rank num_npus_ = 0;
  std::optional<Shape> shape_;
  Value world_;
  std::vector<Value> mesh_;
  std::map<Group, std::uint32_t> axis_ids_;
  std::vector<bool> index_is_settled_;  // By axis id.
};

}  // namespace etforge::language
