// Folders that etforge writes, in the real simulator. These run when $ASTRA_SIM names its
// congestion-unaware executable.
#include <algorithm>
#include <cmath>
#include <regex>

#include "support/catch.h"
#include "support/environment.h"
#include "support/proto_trace.h"

namespace etforge::test {
namespace {

// When the last rank finished.
double latest_finish(const std::string& output) {
  const std::regex finished("finished, ([0-9]+) cycles");
  double latest = 0;
  for (std::sregex_iterator match(output.begin(), output.end(), finished);
       match != std::sregex_iterator(); ++match) {
    latest = std::max(latest, std::stod((*match)[1]));
  }
  return latest;
}

double simulate(const std::string& arguments, const Scratch& scratch) {
  const Outcome outcome =
      run("etforge generate " + arguments + " -o out && out/run_astra_sim.sh", scratch);
  INFO(arguments << "\n" << outcome.err);
  REQUIRE(outcome.status == 0);
  return latest_finish(outcome.out);
}

double simulate_text(const std::string& program, const std::string& arguments) {
  const Scratch scratch;
  return simulate(scratch.write("test.workload", program) + " " + arguments, scratch);
}

bool is_near(double value, double expected, double tolerance) {
  UNSCOPED_INFO(value << " against " << expected);
  return std::abs(value / expected - 1) <= tolerance;
}

}  // namespace

TEST_CASE("ASTRA-sim finishes every bundled workload on 1, 2 and 3 dimensions") {
  if (!astra_sim()) return;
  const Scratch scratch;
  for (const std::string workload : {"data_parallel", "each_dimension", "collective",
                                     "gpt3_1f1b --set microbatches=9 --set layers=16"}) {
    for (const char* count : {"1", "2", "3"})
      CHECK(simulate(workload + " --num_dims " + count, scratch) > 0);
  }
}

TEST_CASE("ASTRA-sim finishes every kind of collective, on all ranks and on parts") {
  if (!astra_sim()) return;
  const std::string program = R"(
    mesh a = 2, b = auto
    for over in [world, a, b, dims[0], group([1, 2, 7]), group([3])] {
      for size in [0, 1, 1 MiB] {
        for call in [all_reduce, all_gather, reduce_scatter, all_to_all, broadcast, reduce, gather, scatter] { call(size, over) }
      }
      barrier(over)
      all_to_all(sizes = fn(src, dst) { src * dst * 1 KiB }, over = over)
    }
    load(1 MiB); store(1 MiB); node(METADATA_NODE); node(INVALID_NODE)
    compute("host", time = 5 us, attrs = {is_cpu_op: true}))";
  for (const char* dims : {"12", "4x3", "3x4", "2x3x2"})
    CHECK(simulate_text(program, std::string("--dims ") + dims) > 0);
}

TEST_CASE("ASTRA-sim finishes idle ranks and a job of one") {
  if (!astra_sim()) return;
  CHECK(simulate_text("if rank == 2 { compute(time = 7 us) }", "--num_npus 4") == 7000);
  CHECK(simulate_text("compute(time = 7 us); all_reduce(1 MiB)", "--num_npus 1") == 7000);
  CHECK(simulate_text("compute(time = 7 us)", "--num_npus 2 --set astra.roofline-enabled=1") ==
        7000);
}

TEST_CASE("ASTRA-sim charges a group of 16 on an 8x4 network for the outer dimension") {
  if (!astra_sim()) return;
  const std::string program = "mesh a = 16, b = 2\nall_reduce(1 GiB, over = a)";
  const double usual = simulate_text(program, "--dims 8x4");
  const double halved =
      simulate_text(program, "--dims 8x4 --set system.network.1.bandwidth=200Gb/s");
  // An eighth of the buffer crosses the outer link: 25 GB/s in place of 50.
  CHECK(is_near(halved - usual, (1 << 27) / 25.0 - (1 << 27) / 50.0, 0.001));
}

TEST_CASE("ASTRA-sim charges an all-to-all for each byte that leaves a rank") {
  if (!astra_sim()) return;
  const double one_switch = 7.0 / 8 * (1 << 30) / 450;
  CHECK(is_near(simulate_text("all_to_all(1 GiB)", "--dims 8"), one_switch, 0.01));
  CHECK(
      is_near(simulate_text("all_to_all(1 GiB, over = dims[0])", "--dims 8x2"), one_switch, 0.01));
  const double two_levels = one_switch + 0.5 * (1 << 30) / 50;
  CHECK(is_near(simulate_text("all_to_all(1 GiB, over = dims[0] * dims[1])", "--dims 8x2x2"),
                two_levels, 0.01));
  CHECK(is_near(simulate_text("all_to_all(sizes = fn(s, d) { 64 MiB })", "--dims 8x2"), two_levels,
                0.01));
}

TEST_CASE("ASTRA-sim charges a message between nodes for the outer link") {
  if (!astra_sim()) return;
  const Scratch scratch;
  CHECK(is_near(simulate("permutation --set pattern=shift --set shift=9 --set size=1GiB", scratch),
                (1 << 30) / 50.0 + (1 << 30) / 450.0, 0.001));
}

TEST_CASE("ASTRA-sim's congestion-aware back end runs messages of any size") {
  const std::optional<std::string> program = astra_sim("ASTRA_SIM_AWARE");
  if (!program) return;
  const Scratch scratch;
  for (const std::string size : {"1B", "450B", "451B"}) {
    CHECK(run("etforge generate permutation --dims 2 --set size=" + size +
                  " -o out && ASTRA_SIM='" + *program + "' out/run_astra_sim.sh",
              scratch)
              .status == 0);
  }
}

TEST_CASE("ASTRA-sim's ns-3 back end runs the files of --ns3 at the rates of their links") {
  const std::optional<std::string> program = astra_sim("ASTRA_SIM_NS3");
  if (!program) return;
  const Scratch scratch;
  const auto in_ns3 = [&](const std::string& arguments) {
    // A run that stalls would never end.
    const Outcome outcome =
        run("etforge generate " + arguments + " --ns3 -o out && ASTRA_SIM='" + *program +
                "' timeout 120 out/run_astra_sim.sh --network-configuration=ns3_config.txt"
                " --logical-topology-configuration=ns3_logical_topology.json",
            scratch);
    INFO(arguments << "\n" << outcome.err);
    REQUIRE(outcome.status == 0);
    return latest_finish(outcome.out);
  };
  constexpr double kSize = 64 << 20;
  CHECK(is_near(in_ns3("collective --dims 2x2 --set kind=all_gather --set size=128MiB"),
                kSize / 2 / 50 + kSize / 450, 0.05));

  // Both NPUs under a leaf send through its one link to the spine.
  const std::string thin =
      "permutation --dims 1x4 --set pattern=shift --set shift=2 --set size=64MiB --fabric fat-tree"
      " --set system.fabric.npus_per_switch=2 --set system.fabric.oversubscription=2";
  CHECK(is_near(in_ns3(thin), 2 * kSize / 50, 0.05));
  CHECK(is_near(in_ns3(thin + " --set system.network.1.efficiency=0.5"), 2 * kSize / 25, 0.05));
  CHECK(slurp(scratch / "out/ns3_queues.out").empty());
}

TEST_CASE("ASTRA-sim finds a custom collective that was named by a relative path") {
  if (!astra_sim()) return;
  const Scratch scratch;
  std::filesystem::copy(source_dir() / "tests/wild/custom-collective-path", scratch.path(),
                        std::filesystem::copy_options::recursive);
  CHECK(simulate("collective --system setup", scratch) > 0);
}

TEST_CASE("ASTRA-sim fails on each mistyped value that the verifier refuses") {
  if (!astra_sim()) return;
  const Scratch scratch;
  for (const std::string edit :
       {R"(sed -i 's/\[ 2 \]/[ 2.0 ]/' network.yml)",
        R"(sed -i 's/delay": 10/delay": "10"/' system.json)",
        R"(sed -i 's/\["ring"\]/"ring"/' system.json)",
        R"(sed -i 's/PER_NPU_MEMORY_EXPANSION/NO_MEMORY/' remote_memory.json)",
        R"(sed -i 's/bw": 64/bw": "64"/' remote_memory.json)"}) {
    INFO(edit);
    REQUIRE(run("rm -rf out; etforge generate collective --num_npus 2 -o out && cd out && " + edit,
                scratch)
                .status == 0);
    CHECK(run("etforge verify out --target astra-sim", scratch).err ==
          Containing{"error[astra-config]"});
    CHECK(run("out/run_astra_sim.sh", scratch).status != 0);
  }
}

TEST_CASE("a load overlaps compute in ASTRA-sim") {
  if (!astra_sim()) return;
  CHECK(simulate_text("async { load(64 MB) }; compute(time = 900 us)", "--num_npus 2") ==
        1'002'000);
}

TEST_CASE("lowering keeps the time of inputs that ASTRA-sim already ran correctly") {
  const auto shared = shared_dir();
  if (!shared || !astra_sim()) return;
  std::istringstream table(slurp(*shared / "astra-sim/cases/expected.tsv"));
  const Scratch scratch;
  // The lowering changes these on purpose: it prices what ASTRA-sim mispriced.
  const std::regex retimed("_(aware|bcast|span)|group_(a2a|a._outer|a._inner|rs_inner)|dims_a2a");
  int count = 0;
  for (std::string line; std::getline(table, line);) {
    std::string name;
    std::string backend;
    double npus = 0;
    double time = 0;
    if (!(std::istringstream(line) >> name >> backend >> npus >> time) ||
        std::regex_search(name, retimed))
      continue;
    INFO(name);
    CHECK(is_near(simulate("'" + (*shared / "astra-sim/cases" / name).string() + "'", scratch),
                  time, 0.02));
    ++count;
  }
  CHECK(count > 95);
}

TEST_CASE("stage-medium with a slow rank stalls ASTRA-sim, and finishes once lowered") {
  const auto shared = shared_dir();
  if (!shared || !astra_sim()) return;
  const Scratch scratch;
  REQUIRE(run("tar xf '" + (*shared / "astra-sim/stage-medium.tar.xz").string() +
                  "' && chmod -R u+w stage-medium",
              scratch)
              .status == 0);
  ProtoTrace slow = ProtoTrace::parse(slurp(scratch / "stage-medium/workload.50.et"));
  for (ChakraProtoMsg::Node& node : slow.nodes) {
    for (ChakraProtoMsg::AttributeProto& work : *node.mutable_attr()) {
      if (work.name() == "num_ops") work.set_int64_val(work.int64_val() * 6 / 5);
      if (work.name() == "tensor_size") work.set_uint64_val(work.uint64_val() * 6 / 5);
    }
  }
  scratch.write("stage-medium/workload.50.et", slow.bytes());
  CHECK(simulate("stage-medium", scratch) > 0);
  const Outcome unlowered =
      run("cp out/run_astra_sim.sh stage-medium && stage-medium/run_astra_sim.sh", scratch);
  CHECK(unlowered.err == Containing{"of 64 ranks finished"});
}

}  // namespace etforge::test
