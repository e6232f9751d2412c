#include "support/catch.h"
#include "support/environment.h"
#include "support/proto_trace.h"

namespace etforge::test {
namespace {

// Without the widths of the integers, which the old converter got wrong.
std::vector<std::string> task_lines(const std::string& bytes) {
  std::vector<std::string> lines;
  for (ChakraProtoMsg::Node node : ProtoTrace::parse(bytes).nodes) {
    auto& attributes = *node.mutable_attr();
    if (!attributes.empty() && attributes[0].name() == "is_cpu_op")
      attributes.erase(attributes.begin());
    for (auto& each : attributes) each.set_int64_val(each.int64_val() + each.int32_val());
    lines.push_back(canonical_text(node));
  }
  return lines;
}

}  // namespace

TEST_CASE("a FlexFlow graph gives the nodes of Chakra's converter") {
  const auto shared = shared_dir();
  if (!shared) return;
  const std::string stem = (*shared / "pytorch/flexflow/invented").string();
  const Scratch scratch;
  REQUIRE(run("et_converter --input_type FlexFlow --npu_frequency 1000 --output_filename ours "
              "--input_filename " +
                  stem + ".dot",
              scratch)
              .status == 0);
  for (const std::string suffix : {".0.et", ".1.et"}) {
    const std::string empty_header(1, '\0');
    const std::vector<std::string> expected =
        task_lines(slurp(stem + suffix).insert(0, empty_header));
    CHECK(expected.size() == 2);
    CHECK(task_lines(slurp(scratch / ("ours" + suffix))) == expected);
  }
}

TEST_CASE("ASTRA-sim finishes a FlexFlow graph with added transfers and an idle NPU") {
  if (!astra_sim()) return;
  const Scratch scratch;
  scratch.write("tasks.dot", R"(digraph {
    node5 [label="{ n=0 | a | x | COMP_NODE | t=0.001 }"]
    node4 [label="{ n=0 | there | x | COMM_SEND_RECV_NODE | a=0 | b=3 | n=4096 }"]
    node3 [label="{ n=3 | b | x | COMP_NODE | t=0.001 }"]
    node2 [label="{ n=1 | c | x | COMP_NODE | t=0.001 }"]
    node1 [label="{ n=1 | back | x | COMM_SEND_RECV_NODE | a=1 | b=0 | n=4096 }"]
    node0 [label="{ n=0 | d | x | COMP_NODE | t=0.001 }"]
    node5 -> node4 -> node3 -> node2 -> node1 -> node0
  })");
  const Outcome outcome = run("etforge generate tasks.dot -o out && out/run_astra_sim.sh", scratch);
  INFO(outcome.err);
  CHECK(outcome.status == 0);
  // The four tasks run one after another.
  CHECK(outcome.out == Containing{"sys[0] finished, 40"});
}

}  // namespace etforge::test
