// A folder is complete or untouched, whatever stops the writing.
#include "support/catch.h"
#include "support/environment.h"
#include "support/proto_trace.h"

namespace etforge::test {
namespace {

// Starts a large job, and sends it a signal once it has begun to write.
Outcome signal_while_writing(const std::string& signal, const Scratch& scratch) {
  return run(
      "etforge generate gpt3_1f1b --num_npus 65536 --set microbatches=1 -o out &\n"
      "until ls .out.etforge-staging-*/workload.1.et >/dev/null 2>&1 || ! kill -0 $!; do sleep "
      "0.01; done\n"
      "kill -" +
          signal + " $!; wait $!",
      scratch);
}

}  // namespace

TEST_CASE("an interrupt or a kill leaves the earlier output, and the next run clears up") {
  const Scratch scratch;
  REQUIRE(
      run("etforge generate data_parallel -o out && echo mine > out/notes.txt", scratch).status ==
      0);
  const auto before = folder_content(scratch / "out");

  const Outcome interrupted = signal_while_writing("TERM", scratch);
  CHECK(interrupted.status == 1);
  CHECK(interrupted.err == "error[interrupted]: interrupted; nothing was changed\n");
  CHECK(run("ls -A", scratch).out == "out\n");
  CHECK((folder_content(scratch / "out") == before));

  CHECK(signal_while_writing("KILL", scratch).status == 137);
  CHECK((folder_content(scratch / "out") == before));
  CHECK(run("etforge generate data_parallel -o out && ls -A", scratch).out == "out\n");
  CHECK((folder_content(scratch / "out") == before));
}

TEST_CASE("many ranks need few open files") {
  const Scratch scratch;
  CHECK(run("ulimit -n 64; etforge generate data_parallel --num_npus 2048 -o out && etforge verify "
            "out",
            scratch)
            .out == "2,048 ranks, 20,480 nodes: no findings\n");
}

}  // namespace etforge::test
