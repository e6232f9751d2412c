#include "support/catch.h"
#include "support/environment.h"
#include "support/runaway_inputs.h"

namespace etforge::test {

TEST_CASE("runaway input gets a clear refusal within 2 GB") {
  if (!can_limit_memory()) return;
  for (const RunawayInput& input : kRunawayInputs) {
    INFO(input.name);
    const Scratch scratch;
    REQUIRE(run(std::string(input.preparation), scratch).status == 0);
    // Each thread reserves addresses of its own.
    const Outcome outcome =
        run("ulimit -v 2000000; " + std::string(input.command) + " --threads 2", scratch);
    CHECK(outcome.status == 1);
    CHECK(outcome.err == Containing{input.refusal});
    CHECK(outcome.err != Containing{"out of memory"});
    CHECK(!std::filesystem::exists(scratch / "out"));
  }
}

TEST_CASE("running out of memory is an error like any other") {
  if (!can_limit_memory()) return;
  const Outcome outcome =
      run("echo 'let s = []; while true { s += [[0] * 1000000] }' > w\n"
          "ulimit -v 1000000; etforge verify w --threads 1 --json",
          Scratch());
  CHECK(outcome.status == 1);
  CHECK(outcome.out == Containing{"out of memory"});
}

TEST_CASE("100,000 ranks are written and read with 256 open files") {
  const Outcome outcome =
      run("set -e; ulimit -n 256\n"
          "etforge generate collective --num_npus 100000 -q -o out\n"
          "ls out | grep -c '[.]et$'; etforge verify out",
          Scratch());
  CHECK(outcome.err.empty());
  CHECK(outcome.out == Containing{"100000\n100,000 ranks"});
  CHECK(outcome.out == Containing{"no findings"});
}

}  // namespace etforge::test
