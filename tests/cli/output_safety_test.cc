// Output is complete or untouched, whatever stops the writing.
#include <array>
#include <csignal>

#include <fmt/format.h>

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

TEST_CASE("a kill at any rename leaves all of the old output or all of the new") {
  const Scratch scratch;
  const auto generate = [](int ranks, const std::string& folder) {
    return fmt::format("etforge generate collective --num_npus {0} --set size={0}MiB -q -o {1}",
                       ranks, folder);
  };
  const auto stats_of = [&](const std::string& folder) {
    return run("etforge verify --target astra-sim --strict " + folder +
                   " && etforge stats --json " + folder,
               scratch)
        .out;
  };
  const auto [old_ranks, new_ranks] = GENERATE(std::pair(2, 4), std::pair(4, 2));
  REQUIRE(run(generate(old_ranks, "old") + " && " + generate(new_ranks, "new"), scratch).status ==
          0);
  const std::array<std::string, 2> whole = {stats_of("old"), stats_of("new")};
  REQUIRE(whole[0] != whole[1]);

  std::array<int, 2> seen{};
  for (int count = 1;; ++count) {
    INFO("killed at rename " << count);
    const Outcome killed =
        run(fmt::format("rm -rf out; cp -r old out; echo mine > out/notes.txt\n"
                        "ASAN_OPTIONS=verify_asan_link_order=0 KILL_AT_RENAME={} "
                        "LD_PRELOAD={}/libkill_at_rename.so {}",
                        count, ETFORGE_TOOL_DIR, generate(new_ranks, "out")),
            scratch);
    if (killed.status == 0) break;
    REQUIRE(killed.status == 128 + SIGKILL);
    const std::string found = stats_of("out");
    REQUIRE((found == whole[0] || found == whole[1]));
    ++seen.at(found == whole[0] ? 0 : 1);
    CHECK(run(generate(new_ranks, "out") + " --strict && diff -r new out", scratch).out ==
          "Only in out: notes.txt\n");
  }
  CHECK(seen[0] > 0);
  CHECK(seen[1] > 0);
}

TEST_CASE("two runs into one folder take turns") {
  const Scratch scratch;
  const Outcome outcome = run(R"(
    etforge generate collective --num_npus 8 -q -o two
    etforge generate collective --num_npus 4096 -q -o two & large=$!
    until ls .two.etforge-staging-*/workload.1.et >/dev/null 2>&1 || ! kill -0 $large; do sleep 0.01; done
    etforge generate collective --num_npus 16 --set size=1MiB -q -o two && wait $large && etforge verify two)",
                              scratch);
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "16 ranks, 16 nodes: no findings\n");
}

TEST_CASE("what others write into the folder during a run is kept") {
  const Scratch scratch;
  const Outcome outcome = run(R"(
    etforge generate collective --num_npus 512 -q -o out && mkdir out/results && top=$PWD && cd out/results
    (for i in 1 2 3; do etforge generate collective --num_npus 512 -q -o "$top/out"; done; touch "$top/done") &
    n=0
    until [ -e "$top/done" ]; do n=$((n + 1)); : > in.$n; : > ../beside.$n; sleep 0.001; done
    wait
    echo $(($(ls "$top/out/results" | wc -l) - n)) $(($(ls "$top/out" | grep -c beside) - n)) $((n > 0)))",
                              scratch);
  CHECK(outcome.out == "0 0 1\n");
}

}  // namespace etforge::test
