// Which NPU each file, and each event in it, is of.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "recorder.h"
#include "support/catch.h"

namespace etforge::test {
namespace {

std::vector<Rank> ranks_of(const Converted& converted) {
  std::vector<Rank> ranks;
  ranks.reserve(converted.report.ranks.size());
  for (const RecordedRank& rank : converted.report.ranks) ranks.push_back(rank.rank);
  return ranks;
}

// Each process launches an all-reduce, at a time that it shares with one other.
std::string merged_file(const std::vector<std::string>& labels, int world) {
  std::vector<std::string> events;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::size_t start = 100 + 100 * (i / 2);
    events.push_back(fmt::format(
        R"({{"ph": "X", "cat": "cpu_op", "name": "vllm::all_reduce", "pid": "{0}{1}", "tid": 1, "ts": 90, "dur": {2}, "args": {{"Input Dims": [[8]], "Input type": ["float"]}}}},
        {{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": "{0}{1}", "tid": 1, "ts": {3}, "dur": 1, "args": {{"correlation": 1}}}},
        {{"ph": "X", "cat": "kernel", "name": "reduction {4}", "pid": "{0}{4}", "tid": 7, "ts": {3}, "dur": 10, "args": {{"correlation": 1}}}})",
        labels[i], 500 + i, start - 85, start, i));
  }
  return fmt::format(
      R"({{"distributedInfo": {{"rank": 0, "world_size": {0}, "pg_config": [{{"pg_name": "0", "ranks": [], "pg_size": {0}}}, {{"pg_name": "1", "ranks": [0, 1]}}]}}, "traceEvents": [{1}]}})",
      world, fmt::join(events, ",\n"));
}

}  // namespace

TEST_CASE("ranks: a name only chooses among those that the content allows") {
  Recorder run(5, 8);
  run.groups(
      R"([{"pg_name": "0", "ranks": [], "group_size": 8}, {"pg_name": "3", "ranks": [4, 5], "group_size": 2}])");
  const std::string listed = run.host();
  CHECK(ranks_of(convert({{"trace_5.json", listed}})) == std::vector<Rank>{5});
  for (const char* name : {"llama_70_et.json", "worker2.json"}) {
    const Converted converted = convert({{name, listed}});
    CHECK(ranks_of(converted) == std::vector<Rank>{4});
    CHECK(converted.set.num_npus() == 8);
    CHECK(converted[Count::kGuessedRanks] == 1);
  }
  run.nccl("c10d::allreduce_", "allreduce", 10, floats(1), "3", 4, 1, 2);
  const Converted converted = convert({{"batch_4.json", run.host()}});
  CHECK(ranks_of(converted) == std::vector<Rank>{5});
  CHECK(converted[Count::kGuessedRanks] == 0);
}

TEST_CASE("ranks: a merged file is taken apart by its labels, or else by its processes") {
  using Labels = std::vector<std::string>;
  for (const Labels& labels :
       {Labels{"[TP00-PP00] ", "[TP01-PP00] ", "[TP00-PP01] ", "[TP01-PP01] "},
        Labels{"[TP00-DP00] ", "[TP01-DP00] ", "[TP02-DP01] ", "[TP03-DP01] "}, Labels(4)}) {
    const Converted converted = convert({{"merged.json", merged_file(labels, 4)}});
    INFO(labels[3]);
    for (Rank rank = 0; rank < 4; ++rank)
      CHECK(converted.node(fmt::format("reduction {}", rank), rank).is_collective());
    CHECK(converted.calls(3) == Calls{"all_reduce 32 on 2-3"});
    CHECK(converted.warnings().empty());
  }
  const Labels two_jobs = {"[TP00-DP00] ", "[TP01-DP00] ", "[TP00-DP01] ", "[TP01-DP01] "};
  CHECK_THROWS_AS(convert({{"merged.json", merged_file(two_jobs, 2)}}), Error);
}

TEST_CASE("ranks: a merged copy beside the ranks' own files is left out") {
  Files files = files_of(job_of(2, [](Recorder& run, int) { run.op("aten::own", 0, 5); }));
  files["merged.json"] = merged_file({"[TP00] ", "[TP01] "}, 2);
  const Converted converted = convert(files);
  CHECK(converted.all("aten::own", 1).size() == 1);
  CHECK(converted.warnings() == Containing{"merged.json repeats ranks"});
}

TEST_CASE("ranks: a front end's trace does not take the place of a missing rank") {
  Recorder worker(0, 2);
  worker.kernel("elementwise", 0, 4, 10);
  Recorder server;
  server.has_rank = false;
  server.op("aten::to", 0, 5);
  const Converted converted =
      convert({{"rank0.json", worker.device()}, {"server_1.json", server.device()}});
  CHECK(ranks_of(converted) == std::vector<Rank>{0});
  CHECK(converted.warnings() == Containing{"ignored-file"});
}

TEST_CASE("GPUs: each of a lone process is an NPU, and those of one rank of many are counted") {
  const auto record = [](Recorder& run) {
    for (const int gpu : {2, 5}) {
      const std::string device = fmt::format(R"("device": {})", gpu);
      run.op("aten::mm", 10 * gpu, 10, {tensor({gpu, 4}), tensor({4, 4})});
      run.kernel("gemm", 10 * gpu + 2, 10 * gpu + 4, 100, 7, device);
      run.kernel("ncclDevKernel_AllReduce", 70 + gpu, 160, 20, 7, device);
    }
  };
  Recorder alone;
  record(alone);
  const Converted converted = convert(alone);
  for (const auto& [rank, rows] : {std::pair(0U, 2U), {1U, 5U}}) {
    Flops flops = 0;
    for (const Node& node : converted.set.graph(rank).nodes) flops += node.flops;
    CHECK(flops == 2 * rows * 16);
    CHECK(converted.calls(rank) == Calls{"all_reduce 0 on 0-1"});
  }
  CHECK(converted[Count::kOperatorsById] == 2);
  CHECK(converted[Count::kMissingKernels] == 0);

  Recorder among(1, 2);
  record(among);
  CHECK(convert(among).warnings() == Containing{"dropped further GPUs of a rank"});
}

TEST_CASE("GPUs: the recorded device is the one that ran the kernels") {
  const std::string units = GENERATE("numSms", "maxComputeUnits");
  Recorder run;
  run.kernel("elementwise", 0, 4, 10, 7, R"("device": 1)");
  run.trailer = fmt::format(
      R"("deviceProperties": [{{"id": 0, "name": "small"}}, {{"id": 1, "name": "large", "totalGlobalMem": 85899345920, "{}": 132}}])",
      units);
  const RecordedDevice device = convert(run).report.device;
  CHECK(device.name == "large");
  CHECK(device.memory == 85'899'345'920);
  CHECK(device.units == 132);
}

TEST_CASE("events: each that has a time is converted or counted") {
  Recorder run;
  run.op("aten::add", 0, 10);
  const auto event = [&](std::string_view members, int start) {
    run.event(fmt::format(R"({{"ph": "X", "tid": 41, "ts": {}, "dur": 5, {}}})", 1'000'000 + start,
                          members));
  };
  event(R"("cat": "privateuse1_runtime", "name": "launch", "pid": 900, "args": {"correlation": 7})",
        1);
  event(
      R"("cat": "new_chip_events", "name": "add", "pid": 0, "args": {"correlation": 7, "stream": 1})",
      8);
  event(R"("cat": "mtia_ccp_events", "name": "event_wait", "pid": 0)", 20);
  event(R"("cat": "gpu_user_annotation", "name": "label", "pid": 0)", 8);
  event(R"("name": "Computing", "pid": 3)", 8);
  run.event(
      R"({"ph": "B", "cat": "cpu_op", "name": "open", "pid": 900, "tid": 41, "ts": 1000030})");
  const Converted converted = convert(run);
  CHECK(converted.caller_of("add") == "aten::add");
  CHECK(converted[Count::kAsideEvents] == 2);
  CHECK(converted[Count::kUnknownEvents] == 2);
  CHECK(converted.warnings() == Containing{"the first is `Computing`, of no category"});
}

}  // namespace etforge::test
