#include "etforge/analysis/stats.h"

#include "support/catch.h"
#include "support/environment.h"
#include "support/proto_trace.h"
#include "support/sets.h"

namespace etforge::test {

TEST_CASE("gpt3_1f1b on 1,024 NPUs has eight classes, and totals equal to the closed forms") {
  const Input input = Input::load("gpt3_1f1b", {.num_npus = 1024});
  CHECK(input.set.graphs.size() == 8);
  const Stats stats = measure(input.set);

  const Total layers = 96;
  const Total hidden = 12288;
  const Total seq = 2048;
  const Total replicas = 16;
  const Total sequences = 32 * replicas;
  const Total parameters = 12 * layers * hidden * hidden;
  const Total activation = seq * hidden * 2;
  // Forward and backward are three times 24 s h^2 + 4 s^2 h a layer; the optimizer is 12 a weight.
  const Total flops =
      3 * sequences * layers * (24 * seq * hidden * hidden + 4 * seq * seq * hidden) +
      12 * parameters * replicas;
  CHECK(to_decimal(stats.flops) == to_decimal(flops));
  // Four all-reduces a layer and sequence, on each of 8 members.
  const Stats::Traffic tensor = stats.collectives.at({CollectiveKind::kAllReduce, 8});
  CHECK(to_decimal(tensor.count) == to_decimal(4 * layers * sequences * 8));
  CHECK(to_decimal(tensor.bytes) == to_decimal(tensor.count * activation));
  CHECK(to_decimal(stats.collectives.at({CollectiveKind::kAllReduce, 16}).bytes) ==
        to_decimal(2 * parameters * replicas));
  CHECK(to_decimal(stats.sends.bytes) == to_decimal(2 * 7 * sequences * 8 * activation));
}

TEST_CASE("the files of gpt3_1f1b hold the same totals, as libprotobuf reads them") {
  const Scratch scratch;
  const InputOptions options{.settings = {{"microbatches", "2"}, {"layers", "8"}}, .num_npus = 128};
  const Stats stats = measure(Input::load("gpt3_1f1b", options).set);
  REQUIRE(generate(Input::load("gpt3_1f1b", options), scratch / "out").empty());
  Total flops = 0;
  Total bytes = 0;
  for (Rank rank = 0; rank < 128; ++rank) {
    for (const auto& node :
         ProtoTrace::parse(slurp(scratch / ("out/" + rank_file_name("workload", rank)))).nodes) {
      if (const auto* work = attribute(node, "num_ops")) flops += work->int64_val();
      if (node.type() == ChakraProtoMsg::COMM_COLL_NODE)
        bytes += attribute(node, "comm_size")->int64_val();
    }
  }
  CHECK(to_decimal(flops) == to_decimal(stats.flops));
  CHECK(to_decimal(bytes) ==
        to_decimal(stats.collectives.at({CollectiveKind::kAllReduce, 8}).bytes +
                   stats.collectives.at({CollectiveKind::kAllReduce, 2}).bytes));
}

TEST_CASE("totals pass 2^64") {
  const Stats stats = measure(evaluate("compute(flops = 2 ** 62)", {.num_npus = 1024}).set);
  CHECK(stats.to_json()["flops"].text() == "4722366482869645213696");
}

}  // namespace etforge::test
