// The builtin engine against a few published measurements of each source.
#include <map>
#include <regex>

#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {

TEST_CASE("accuracy: no source's mean error passes its bound") {
  // In percent. Each is the error of these rows today, with a point or two to spare.
  const std::map<std::string, double> bounds = {
      {"nccl A100-40GB", 12}, {"nccl A100-40GB, several nodes", 35},
      {"nccl A100-SXM", 11},  {"nccl B200-SXM", 20},
      {"nccl GB200", 14},     {"nccl H100-SXM", 8},
      {"nccl H200-SXM", 9},   {"korthikanti22", 4},
      {"llm-foundry", 10},    {"megatron-bridge", 43},
      {"megatron-h100", 12},  {"megatron-sc21", 4},
      {"moe-model-zoo", 46},  {"torchtitan", 3},
      {"ultrascale", 17},     {"vtrain-multi", 6}};
  const Outcome outcome = run(
      "etforge_accuracy '" + (source_dir() / "tests/bench/published").string() + "'", Scratch());
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(outcome.out != Containing{"left out"});
  for (const auto& [source, bound] : bounds) {
    INFO(source);
    std::smatch row;
    REQUIRE(
        std::regex_search(outcome.out, row, std::regex("\n" + source + " +[0-9]+ +([0-9.]+)%")));
    CHECK(std::stod(row[1]) <= bound);
  }
}

}  // namespace etforge::test
