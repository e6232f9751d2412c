#include "etforge/search/sweep.h"

#include "support/catch.h"
#include "support/environment.h"
#include "support/models.h"

namespace etforge::test {
namespace {

constexpr const char* kSmallModel = "hidden=256 heads=4 vocab=4096 seq=512 ";

SweepOptions layout_sweep(Rank num_npus, const std::string& settings) {
  return {.input = options_for(num_npus, kSmallModel + settings),
          .variations = {Variation::parse("layout=auto")}};
}

void check_succeeds(const std::string& commands) {
  const Scratch scratch;
  const Outcome outcome = run("set -e\n" + commands, scratch);
  INFO(outcome.err);
  CHECK(outcome.status == 0);
}

std::string launchers(const std::string& which) {
  return "'" + (source_dir() / "tests/launchers.sh").string() + "' " + which;
}

void check_times_of_simulate(const std::string& engine) {
  const auto answer = [&](const std::string& command) {
    const Outcome outcome = run("etforge " + command +
                                    " --num_npus 4 --set layers=2 --set global_batch=4 "
                                    "--json --engine " +
                                    engine,
                                Scratch());
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    return Json::parse(outcome.out, command);
  };
  const std::string slow = "system.network.0.bandwidth=10GB/s";
  const Json swept = answer("sweep gpt2 --vary tp=1,2 --vary " + slow);
  REQUIRE(swept["results"].items().size() == 2);
  for (const Json& row : swept["results"].items()) {
    const Json alone =
        answer("simulate gpt2 --set " + slow + " --set tp=" + row["set"]["tp"].text());
    CHECK(row["step_time_ns"].as_unsigned().value() == alone["step_time_ns"].as_unsigned().value());
  }
}

}  // namespace

TEST_CASE("sweep: lists and ranges") {
  using Values = std::vector<std::string>;
  CHECK(Variation::parse("a=1,4:6,8:32:x2").values == Values{"1", "4", "5", "6", "8", "16", "32"});
  CHECK(Variation::parse("a=0:0.3:0.1").values == Values{"0", "0.1", "0.2", "0.3"});
  CHECK(Variation::parse("a=100Gb/s:300Gb/s:100Gb/s").values ==
        Values{"100Gb/s", "200Gb/s", "300Gb/s"});
  CHECK(Variation::parse("a=[1,2],[3],ring/direct:4").values ==
        Values{"[1,2]", "[3]", "ring/direct:4"});
}

TEST_CASE("sweep: dropping changes none of the best, nor do stops and shards") {
  SweepOptions options = layout_sweep(
      8,
      "layers=4 global_batch=8 cp=1 recompute=none system.device.memory=60MiB system.stack=pytorch "
      "system.stack.reserve.context=0B system.stack.reserve.communicator=0B");
  const SweepResult all = sweep("transformer", options);
  options.best = 3;
  const SweepResult few = sweep("transformer", options);
  REQUIRE(few.results.size() < all.results.size() / 2);
  CHECK(few.dropped_for_memory > 0);
  for (std::size_t i = 0; i < 3; ++i)
    CHECK(few.to_json()["results"].items()[i].dump() == all.to_json()["results"].items()[i].dump());

  const Scratch scratch;
  options.journal = scratch / "journal";
  options.limit = 2;
  CHECK(sweep("transformer", options).untried > 0);
  options.limit = UINT64_MAX;
  options.shard = {1, 2};
  CHECK(sweep("transformer", options).missing_shards == std::vector<std::uint32_t>{0});
  options.shard = {0, 2};
  const SweepResult joined = sweep("transformer", options);
  CHECK(joined.resumed > 2);
  CHECK(joined.to_json().dump() == few.to_json().dump());
}

TEST_CASE("sweep: the engines of our own give the time of simulate") {
  check_times_of_simulate("builtin");
  check_times_of_simulate("astra-model");
}

TEST_CASE("sweep: the real ASTRA-sim gives the time of simulate") {
  if (astra_sim()) check_times_of_simulate("astra-sim");
}

TEST_CASE("shards: four processes of mpirun write what one does") {
  if (has_program("mpirun")) check_succeeds(launchers("mpirun"));
}

TEST_CASE("shards: the tasks and the arrays of a real Slurm write what one process does") {
  if (has_program("sbatch") && has_program("munge"))
    check_succeeds(launchers("slurm") + " || [ $? = 77 ]");
}

}  // namespace etforge::test
