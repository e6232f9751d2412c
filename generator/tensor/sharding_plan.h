#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "etforge/generator/ranks/rank_view.h"
#include "etforge/generator/tensor/tensor.h"

namespace etforge::language {

// One change of a tensor's layout.
struct Move {
  std::optional<CollectiveKind> kind;  // None if each rank only drops what it does not need.
  AxisSet over;
  std::string axis_name;
  Layout result;
  // If an all-to-all is uneven: each member's share of the load, and whether data goes to the
  // loads' owners or comes back from them.
  std::vector<Fraction> shares;
  bool goes_to_owners = false;
};

// The strategy: which dimensions go on which axes. And the way from one layout to another.
class ShardingPlan {
 public:
  struct Rule {
    AxisSet axes;
    std::string axis_name;
  };
  using Note = std::function<void(std::string)>;

  ShardingPlan(RankView& view, Note note) : view_(view), note_(std::move(note)) {}

  // By dimension: where weights and inputs put it, and where partial sums end up split along it.
  std::map<std::string, Rule> splits;
  std::map<std::string, Rule> scatters;
  std::set<std::string> padded;
  // A matrix product that these axes would only repeat is shared out among them.
  AxisSet spread;
  // A collective over these axes runs beside the matrix product next to it.
  AxisSet overlap;

  // Throws Error if it does not fit, and notes padding once.
  Dim split(Dim dim, const AxisSet& axes);
  static bool divides(const Dim& dim, const AxisSet& axes);
  // Gives the dimensions that are not split yet their axes.
  Layout place(std::vector<Dim> dims);
  // What a partial sum becomes if nothing asks for more.
  Layout settled(const Layout& layout);
  // `to` must be a partial sum on no axis on which `from` is not.
  std::vector<Move> moves(const Layout& from, const Layout& to);

  Rank index_on(const AxisSet& axes);
  // "tp", "cp*dp". A rule for the dimension `along` has the first say.
  std::string name_of(const AxisSet& axes, const std::string& along = {});

 private:
  Dim split_anyhow(Dim dim, const AxisSet& axes);
  void exchange(const Layout& to, Layout& current, std::vector<Move>& moves);

  RankView& view_;
  Note note_;
  std::set<std::string> noted_;
};

}  // namespace etforge::language
