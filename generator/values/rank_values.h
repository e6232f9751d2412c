#pragma once

#include <string>
#include <vector>

#include "etforge/generator/values/number.h"
#include "etforge/trace/group.h"

// The language's values that refer to ranks and to graph nodes.
namespace etforge::language {

// A mesh axis, a network dimension, a product or part of those, or a group([...]).
struct AxisValue : Object {
  static constexpr Kind kKind = Kind::kAxis;
  AxisValue(Group members, std::string label, std::uint32_t number, std::uint32_t owner)
      : group(std::move(members)), name(std::move(label)), id(number), part(owner) {}

  Group group;
  std::string name;
  std::uint32_t id;    // The same for equal groups within one evaluation.
  std::uint32_t part;  // Ranks outside this part of the workload are in none of its groups.
};

struct PeerValue : Object {
  static constexpr Kind kKind = Kind::kPeer;
  PeerValue(Peer which, Value along) : peer(std::move(which)), axis(std::move(along)) {}

  Peer peer;
  Value axis;
};

// A lazy integer that may differ between the ranks of a class: a rank's index on an axis, after
// some arithmetic. Only variables and arguments hold one. Before any other use it is settled, which
// splits the class by its value.
//
// In an outline, a value that would split off every rank is *opaque* instead: only the lowest
// rank's is known, and it may go only into the work of compute nodes.
struct Coordinate : Object {
  static constexpr Kind kKind = Kind::kCoordinate;
  struct Step {
    Operator op;
    std::int64_t operand;
  };
  Coordinate(Value along, std::int64_t largest) : axis(std::move(along)), bound(largest) {}

  Value axis;
  std::vector<Step> steps;
  std::int64_t bound;  // Bounds the magnitude, to prove that no rank's value overflows.
  Value sample;        // Set if it is opaque.
};

// An opaque value has reached something that could differ between ranks.
struct OutlineFails : std::exception {};

// The value of an async block, which holds the block's last nodes.
struct Handle : Object {
  static constexpr Kind kKind = Kind::kHandle;
  explicit Handle(std::vector<NodeIndex> last) : nodes(std::move(last)) {}
  std::vector<NodeIndex> nodes;
};

}  // namespace etforge::language
