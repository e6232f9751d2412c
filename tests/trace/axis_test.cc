#include <numeric>

#include "etforge/trace/folding.h"
#include "support/catch.h"
#include "support/sets.h"

namespace etforge::test {

TEST_CASE("a joint axis counts its first axis fastest") {
  const Axis joint = *Axis(8, 3).times(Axis(1, 2));
  CHECK(Group(joint).members(11) == std::vector<Rank>{2, 10, 18, 3, 11, 19});
  CHECK(joint.index_of(11) == 4);
  CHECK(*Axis(1, 2).times(Axis(2, 4)) == Axis(1, 8));
  CHECK(!Axis(1, 4).times(Axis(2, 4)));
  CHECK(!Axis(1, 2).times(Axis(3, 2)));
}

TEST_CASE("a list of members becomes an axis exactly when it is one") {
  for (const Axis& axis :
       {Axis(1, 24), Axis(4, 3), *Axis(12, 2).times(Axis(1, 2)), *Axis(1, 2).times(Axis(4, 6))}) {
    for (Rank rank = 0; rank < 24; ++rank)
      CHECK(Group::of_members(Group(axis).members(rank), 24) == Group(axis));
  }
  for (const std::vector<Rank>& members : std::vector<std::vector<Rank>>{
           {2, 3, 4, 5}, {0, 2, 5}, {1, 0}, {0, 1, 2, 3, 4}, {0, 0}, {0, 24}}) {
    const Group group = Group::of_members(members, 24);
    CHECK(!group.is_axis());
    CHECK(group.members(members[0]) == members);
  }
}

TEST_CASE("a straggler unfolds only the ranks that can tell") {
  const auto classes = [](const std::string& communication) {
    return fold(evaluate("mesh tp = 8, dp = 64\nif rank == 13 { compute(time = 1 ms) }\n" +
                         communication)
                    .set,
                {})
        .size();
  };
  CHECK(classes("") == 2);
  CHECK(classes("all_reduce(1, over = tp)") == 3);
  CHECK(classes("all_reduce(1, over = tp); all_reduce(1, over = dp)") == 4);
  CHECK(classes("async { send(1, to = world.next) }; recv(1, from = world.prev)") == 512);
}

}  // namespace etforge::test
