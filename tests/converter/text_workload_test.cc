// Real workload files, against Chakra's converter and in the real simulator.
#include <map>
#include <set>

#include "etforge/base/files.h"
#include "etforge/base/json.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/proto_trace.h"

namespace etforge::test {
namespace {

// A line for each node, with parents by their place. The all-reduces that stand for NONE are taken
// out, and their children wait for their parents.
std::vector<std::string> without_none(const ProtoTrace& trace) {
  std::vector<std::string> lines;
  std::map<std::uint64_t, std::set<std::size_t>> stands_for;
  for (const ChakraProtoMsg::Node& node : trace.nodes) {
    std::set<std::size_t> parents;
    for (const std::uint64_t id : node.data_deps())
      parents.insert(stands_for.at(id).begin(), stands_for.at(id).end());
    if (node.name().ends_with("_NONE")) {
      stands_for[node.id()] = parents;
      continue;
    }
    stands_for[node.id()] = {lines.size()};
    std::string line = node.name() + " " + std::to_string(node.type()) + " " +
                       std::to_string(node.duration_micros());
    for (const char* name : {"comm_type", "comm_size"}) {
      if (const auto* found = attribute(node, name))
        line += " " + std::to_string(found->int64_val());
    }
    for (const std::size_t parent : parents) line += " <" + std::to_string(parent);
    lines.push_back(line);
  }
  return lines;
}

}  // namespace

TEST_CASE("text workloads give the graph of Chakra's converter") {
  const auto shared = shared_dir();
  if (!shared) return;
  const Path folder = *shared / "pytorch/text";
  int compared = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const Path reference = folder / "reference" / (entry.path().stem().string() + ".1.et.gz");
    if (!is_file(reference)) continue;
    INFO(entry.path());
    const auto expected = without_none(ProtoTrace::parse(read_bytes(reference, {})));
    const Scratch scratch;
    scratch.write("net.txt", slurp(entry.path()));
    const Outcome outcome =
        run("etforge generate net.txt --dims 2x2 --set passes=2 --set dialect=chakra "
            "--target chakra -o new && "
            "chakra_converter Text --input net.txt --output old --num-npus 2 --num-passes 2",
            scratch);
    REQUIRE(outcome.status == 0);
    CHECK(without_none(ProtoTrace::parse(slurp(scratch / "new/workload.1.et"))) == expected);
    CHECK(without_none(ProtoTrace::parse(slurp(scratch / "old.1.et"))) == expected);
    ++compared;
  }
  CHECK(compared == 7);
}

TEST_CASE("a text workload's cycles are nanoseconds, and its updates count") {
  const Scratch scratch;
  scratch.write("net.txt",
                "DISTRIBUTED_INFERENCE\n2\n"
                "a -1 1234 ALLGATHER 100 0 NONE 0 0 NONE 0 7\n"
                "b -1 4321 NONE 0 0 NONE 0 0 NONE 0 9\n");
  const Json stats = Json::parse(
      run("etforge stats net.txt --json --num_npus 4 --set passes=3", scratch).out, "stats");
  CHECK(stats["findings"].items().empty());
  CHECK(stats["given_time_ns"].as_unsigned() == 4U * 3 * (1234 + 7 + 4321));
  CHECK(stats["collectives"].items().at(0)["bytes"].as_unsigned() == 4U * 3 * (4 * 100));
}

TEST_CASE("ASTRA-sim finishes every text workload") {
  const auto shared = shared_dir();
  if (!shared || !astra_sim()) return;
  int finished = 0;
  for (const auto& entry : std::filesystem::directory_iterator(*shared / "pytorch/text")) {
    if (entry.path().extension() != ".txt") continue;
    for (const std::string flags : {"--dims 8", "--dims 8x2 --set passes=2",
                                    "--dims 2x4x2 --set dialect=chakra --set passes=2"}) {
      const Scratch scratch;
      const Outcome outcome = run("etforge generate " + entry.path().string() + " " + flags +
                                      " -o out && out/run_astra_sim.sh",
                                  scratch);
      INFO(entry.path() << " " << flags << "\n" << outcome.err);
      CHECK(outcome.status == 0);
      ++finished;
    }
  }
  CHECK(finished == 33);
}

}  // namespace etforge::test
