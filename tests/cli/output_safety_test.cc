// Output is complete or untouched, whatever stops the writing.
#include <csignal>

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
  CHECK(interrupted.status == 128 + SIGTERM);
  CHECK(interrupted.err == Containing{"error[interrupted]: interrupted; nothing was changed\n"});
  // On a slow machine, the last of it is removed in the background.
  CHECK(run("for i in $(seq 300); do [ \"$(ls -A)\" = out ] || sleep 0.1; done; ls -A", scratch)
            .out == "out\n");
  CHECK((folder_content(scratch / "out") == before));

  CHECK(signal_while_writing("KILL", scratch).status == 137);
  CHECK((folder_content(scratch / "out") == before));
  CHECK(run("etforge generate data_parallel -o out && ls -A", scratch).out == "out\n");
  CHECK((folder_content(scratch / "out") == before));
}

TEST_CASE("a disk that fills up leaves the earlier output of every command") {
  const Scratch scratch;
  scratch.write("layers.txt", "DATA\n1\nconv -1 100 NONE 0 100 NONE 0 200 ALLREDUCE 4096 10\n");
  scratch.write(
      "run.log",
      "issue,id=0,cycle=1,node_id=1,node_name=a\ncallback,id=0,cycle=2,node_id=1,node_name=a\n");
  REQUIRE(run("mkdir kept; echo mine > kept/linked.json; ln -s linked.json kept/link.json\n"
              "etforge simulate data_parallel --num_npus 4 --record traces",
              scratch)
              .status == 0);
  for (const std::string command :
       {"etforge generate data_parallel --num_npus 4 -o kept",
        "etforge simulate data_parallel --num_npus 4 --record kept",
        "etforge simulate traces --timeline kept/timeline.json",
        "etforge export traces -o kept/traces.json", "etforge export traces -o kept/link.json",
        "etforge export traces -o kept/graph.dot", "etforge report traces -o kept/page.html",
        "etforge compare traces traces -o kept/compared.html",
        "etforge calibrate traces -o kept/system.yml",
        "etforge sweep data_parallel --vary num_npus=2,4 --journal journal -o kept/sweep.csv",
        "(cd kept && et_generator --num_npus 2 --num_dims 1)",
        "et_converter Text --input layers.txt --output kept/net --num_npus 2",
        "chakra_jsonizer --input_filename traces/workload.0.et --output_filename kept/nodes.json",
        "timeline_visualizer --input_filename run.log --output_filename kept/log.json"}) {
    INFO(command);
    REQUIRE(run(command, scratch).status == 0);
    const auto before = folder_content(scratch / "kept");
    // Files may be created but stay empty. Messages need a pipe, which has no such limit.
    CHECK(run("(ulimit -f 0; " + command + " 2>&1; echo status $?) | cat", scratch).out ==
          Containing{"File too large\nstatus 1\n"});
    CHECK((folder_content(scratch / "kept") == before));
  }
  CHECK(std::filesystem::is_symlink(scratch / "kept/link.json"));
}

TEST_CASE("a replaced file keeps its permissions, and what a killed run left is cleared away") {
  const Scratch scratch;
  scratch.write("t.json", "earlier");
  scratch.write(".t.json.etforge-staging-1-0/new", "half");
  CHECK(run("chmod 600 t.json; etforge simulate collective --timeline t.json >/dev/null; ls -A; "
            "stat -c %a t.json",
            scratch)
            .out == "t.json\n600\n");
  CHECK(run("etforge simulate collective -q --timeline /dev/stdout | head -c 18", scratch).out ==
        "{\"displayTimeUnit\"");
}

}  // namespace etforge::test
