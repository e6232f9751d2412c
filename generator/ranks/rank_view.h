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
//
// Code in a part of the workload sees only that part's ranks, numbered from 0. A rank outside a
// part still runs its code, to learn its names, and then gets the answers of the part's first rank.
class RankView {
 public:
  using SplitOff = std::function<void(Candidates)>;
  RankView(const WorkloadOptions& options, Candidates candidates, SplitOff split_off);

  // Call this once the mesh fixes the number of NPUs. Until then, most methods throw Error.
  void begin(Rank num_npus);
  // Says that a mesh is declared, but waits for the axes of a later file.
  void await_axes() { awaits_axes_ = true; }
  // Of the whole job.
  Rank num_npus() const;
  const Shape& shape();

  // Parts are numbered from 1 as they are added. `over` is an axis, along each of whose groups a
  // copy of the part runs, or one group. Returns the part's world. Throws Error.
  Value add_part(const Value& over, const std::string& prefix);
  void enter_part(std::uint32_t part);
  // Whether this rank is among those of the current part.
  bool takes_part() const { return parts_[part_].is_here; }
  Rank copies_of(std::uint32_t part) const { return parts_[part].copies; }
  // Whether the current part has all the job's ranks, in their order.
  bool sees_whole_job() const { return parts_[part_].is_whole_job; }
  // The rank from which the current part's axes count.
  Rank origin() const { return parts_[part_].origin; }
  // Returns the part to which an axis made of these two belongs. Throws Error if there is none.
  std::uint32_t common_part(const AxisValue& a, const AxisValue& b) const;
  // Returns how many ranks the current part has.
  Rank world_size() { return world().as<AxisValue>().group.size(); }
  // Converts a rank's number in the current part to its number in the job, and back.
  Rank in_job(Rank rank);
  Rank in_part(Rank rank) { return *world().as<AxisValue>().group.index_of(rank); }

  Rank rank() const { return ranks_.empty() ? 0 : ranks_[0]; }
  std::vector<Rank> take_ranks() { return std::move(ranks_); }
  // Whether the program has looked at the rank at all, so that an error may depend on it.
  bool has_looked() const { return has_looked_; }

  // An axis counts from the origin of its part, which by default is the current one.
  Value make_axis(const Group& group, std::string name, std::uint32_t part);
  Value make_axis(const Group& group, std::string name) {
    return make_axis(group, std::move(name), part_);
  }
  Value add_mesh_axis(const Axis& axis, const std::string& name) {
    return parts_[part_].mesh.emplace_back(make_axis(Group(axis), name));
  }
  const std::vector<Value>& mesh() const { return mesh_of(part_); }
  const std::vector<Value>& mesh_of(std::uint32_t part) const { return parts_[part].mesh; }
  const Value& world();
  bool is_member(const Value& axis);
  // Whether the job's rank `other` is in this rank's group.
  bool has_member(const Value& axis, Rank other);
  // From outside the axis's part, this is a member of its first group.
  Peer member_at(const Value& axis, Rank index) const;
  // Returns `rank`. It has a fast path, since programs whose ranks all differ read it constantly.
  Value rank_value() {
    if (ranks_.size() != 1 || num_npus_ == 0 || part_ != 0) return index_on(world());
    has_looked_ = true;
    return Value::integer(ranks_[0]);
  }
  // The rank's index on the axis: an integer, or a coordinate if it may yet differ.
  Value index_on(const Value& axis);
  std::int64_t settled_index_on(const Value& axis);
  // Returns the rank's number in the job, which splits the class into single ranks.
  Rank own_rank() { return static_cast<Rank>(settled_index_on(world_of_job())); }

  // Turns a coordinate into an integer, splitting the class by its value. Leaves other values.
  void settle(Value& value) {
    if (value.is(Kind::kCoordinate)) value = settle_coordinate(value.as<Coordinate>());
  }
  // Evaluates `left op right` without settling its coordinate operand. Empty if that is impossible.
  std::optional<Value> apply_lazily(Operator op, const Value& left, const Value& right);

  // Whether the value is opaque, or must become so.
  bool is_opaque(const Value& value) const {
    return value.is(Kind::kCoordinate) && is_opaque(value.as<Coordinate>());
  }
  // The value that the lowest rank has, without splitting the class.
  Value sample_of(const Value& value) const;
  Value make_opaque(Value sample);
  void note_outline() { is_outline_ = true; }
  bool is_outline() const { return is_outline_; }

  // Converts a peer value or a rank's number. `what` names the value in messages.
  Peer to_peer(const Value& value, std::string_view what);
  bool is_self(const Peer& peer);
  Rank rank_of(const Peer& peer);

 private:
  using Question = std::vector<std::int64_t>;
  struct Part {
    std::optional<Group> holders;  // The list of its ranks, if it does not have all.
    Rank origin = 0;
    Rank first = 0;  // The rank 0 of its first copy.
    Rank copies = 1;
    bool is_here = true;
    bool is_whole_job = true;
    Value world;
    std::vector<Value> mesh;
  };

  const Value& world_of_job();
  bool is_outside(const AxisValue& axis) const {
    return !parts_[axis.part].is_here && takes_part();
  }

  // Returns the answer for rank(), and splits off the ranks whose answer differs.
  template <typename Answer>
  std::int64_t ask(Question question, Answer answer_for);
  Value settle_coordinate(const Coordinate& coordinate);
  bool is_opaque(const Coordinate& coordinate) const;

  const WorkloadOptions& options_;
  SplitOff split_off_;
  std::vector<Rank> ranks_;
  std::size_t agreed_;
  std::unordered_set<Question, VectorHash> asked_;
  bool has_looked_ = false;
  bool is_outline_ = false;
  Rank num_npus_ = 0;
  std::optional<Shape> shape_;
  bool awaits_axes_ = false;
  std::vector<Part> parts_ = {{}};
  std::uint32_t part_ = 0;
  std::vector<Rank> own_ranks_;  // While `ranks_` holds the first rank of a part that is elsewhere.
  std::map<Group, std::uint32_t> axis_ids_;
  std::vector<bool> index_is_settled_;  // By axis id.
};

}  // namespace etforge::language
