#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {

TEST_CASE("installed elsewhere, the programs work, and an outside project links the feeder") {
  const Scratch scratch;
  scratch.write("w.workload",
                "async { compute(\"a\", time = 2 us) }; compute(\"b\", time = 1 us); "
                "compute(\"c\", time = 4 us)");
  const Outcome outcome = run("set -e; build='" + bin_dir().parent_path().string() + R"sh('
      cmake --install "$build" --prefix first >&2; mv first moved; PATH=$PWD/moved/bin:$PATH
      moved/bin/chakra_generator w.workload --num_npus 2 -o out
      cmake -S moved/share/doc/etforge/examples/simulator -B outside -G Ninja -DCMAKE_PREFIX_PATH="$PWD/moved" \
        -DCMAKE_CXX_FLAGS="$(sed -n 's/^CMAKE_CXX_FLAGS:STRING=//p' "$build/CMakeCache.txt")" >&2
      cmake --build outside >&2
      outside/play_trace out/workload.1.et)sh",
                              scratch);
  INFO(outcome.err);
  CHECK(outcome.out == "1000 ns: b ends\n2000 ns: a ends\n5000 ns: c ends\n");
}

}  // namespace etforge::test
