// The host trace's structure, and how it joins Kineto's events.
#include <fmt/format.h>

#include "recorder.h"
#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

Recorder linear_layer() {
  Recorder run;
  run.op("ProfilerStep#3", 0, 100);
  run.op("aten::linear", 10, 40);
  run.op("aten::t", 12, 4);
  run.op("aten::addmm", 20, 25, {tensor({8}), tensor({4, 16}), tensor({16, 8})});
  run.kernel("gemm", 30, 35, 200);
  return run;
}

void check_linear_layer(const Converted& converted) {
  CHECK(converted.node("gemm").flops == 2 * 4 * 16 * 8);
  CHECK(converted.node("gemm").bytes == 4 * (64 + 128 + 32));
  CHECK(converted.node("aten::addmm").flops == 0);
  CHECK(converted.caller_of("gemm") == "aten::addmm");
  CHECK(converted.caller_of("aten::addmm") == "aten::linear");
  CHECK(converted.time_of("aten::linear") == 11);
  CHECK(converted.time_of("ProfilerStep#3") == 60);
  CHECK(converted.replay() == 232);
}

}  // namespace

TEST_CASE("host traces: every schema, and an unknown one, is read by its fields") {
  for (const std::string schema :
       {"1.0.1", "1.0.2-chakra.0.0.4", "1.0.3-chakra.0.0.4", "1.0.4-chakra.0.0.4",
        "1.1.0-chakra.0.0.4", "1.1.1-chakra.0.0.4", "1.1.1-chakra.1.0.0", "7.7"}) {
    INFO(schema);
    const Converted converted = convert(
        {{"host.json", linear_layer().host(schema)}, {"device.json", linear_layer().device()}});
    check_linear_layer(converted);
    CHECK(converted.set.graph(0).carried.of(converted.index("aten::addmm")) ==
          Containing{"[[8], [4, 16], [16, 8]]"});
  }
}

TEST_CASE("host traces: a collective under a parent that is not in the file is kept") {
  Recorder run(0, 2);
  run.nccl("c10d::allreduce_", "allreduce", 0, list({tensor({100})}), "0", 0, 1, 2);
  run.operators[0].parent = 4444;
  const Converted converted = convert({{"host.0.json", run.host()}});
  CHECK(converted.calls() == std::vector<std::string>{"all_reduce 400 on 0-1"});
  CHECK(converted[Count::kMissingParents] == 1);
}

TEST_CASE("host traces: children come first, ids are sparse, and the root is its own parent") {
  Recorder run = linear_layer();
  run.operators.back().id = 2'000'000'000;
  const Converted converted = convert({{"host.json", run.host()}});
  CHECK(converted.set.graph(0).size() == 4);
  CHECK(converted.precedes("aten::t", "aten::addmm"));
  CHECK(converted.caller_of("aten::addmm") == "aten::linear");
  CHECK(converted.node("aten::addmm").origin == DurationOrigin::kModelled);
  CHECK(converted.warnings() == Containing{"no-times"});
}

TEST_CASE("host traces: operators nest thousands deep") {
  constexpr int kDepth = 20'000;
  Recorder run;
  for (int i = 0; i < kDepth; ++i) run.op(fmt::format("level {}", i), i, 2 * (kDepth - i));
  run.kernel("deepest", kDepth - 1, kDepth + 1, 1);
  const Converted converted = convert(run);
  CHECK(converted.caller_of("deepest") == "level 19999");
  CHECK(converted.replay() == 2 * kDepth);
  CHECK(convert({{"host.json", run.host()}}).caller_of("level 19999") == "level 19998");
}

TEST_CASE("host traces: short lists of strides and shapes, and undefined tensors") {
  Recorder run;
  const Value undefined{R"([0,0,0,0,0,""])", "[]", "Tensor(nullptr (uninitialized))"};
  run.op("triton_poi_fused_0", 0, 5, {tensor({4}), undefined, number(16)});
  run.op("aten::addmm", 10, 5, {undefined, tensor({2, 3}), tensor({3, 4})});
  run.kernel("triton_", 1, 4, 3);
  run.op("aten::_foreach_add_", 20, 5, {list(Values(4096, tensor({2})))});
  const std::string host = replaced(
      replaced(run.host(), "\"shapes\": [[4],[],[]]", R"("strides": [[1],[]], "shapes": [[4],[]])"),
      "[[[2],[2],", "[[");
  const Converted converted = convert({{"host.json", host}, {"device.json", run.device()}});
  CHECK(converted[Count::kOperatorsById] == 3);
  CHECK(converted.node("aten::addmm").flops == 48);
  CHECK(converted.warnings().empty());
}

TEST_CASE("linking: duplicate node ids, and two launches with one correlation id") {
  Recorder run;
  run.op("aten::a", 0, 10);
  run.op("aten::b", 100, 10);
  run.kernel("first", 2, 5, 20);
  run.kernel("second", 102, 105, 20);
  std::string device = replaced(run.device(), "\"correlation\": 102", "\"correlation\": 101");
  device = replaced(device, "\"correlation\": 102", "\"correlation\": 101");
  const Converted converted = convert(
      {{"host.json", replaced(run.host(), "\"id\": 13", "\"id\": 10")}, {"device.json", device}});
  CHECK(converted.caller_of("first") == "aten::a");
  CHECK(converted.caller_of("second") == "aten::b");
  CHECK(converted[Count::kDuplicateIds] == 1);
  CHECK(converted[Count::kSharedCorrelations] == 1);
}

TEST_CASE("linking: without record-function ids it goes by order, and says so if nothing matches") {
  Recorder run = linear_layer();
  run.has_function_ids = false;
  check_linear_layer(convert(run));
  CHECK(convert(run)[Count::kOperatorsByOrder] == 4);

  Recorder other;
  other.op("aten::conv2d", 0, 10);
  const Converted unlinked = convert({{"host.json", other.host()}, {"device.json", run.device()}});
  CHECK(unlinked.warnings() == Containing{"CORRELATION FAILED on rank 0"});
  CHECK(unlinked.caller_of("gemm") == "aten::addmm");
}

TEST_CASE("linking: by order, an operator that either trace lost costs only itself") {
  Recorder run;
  run.has_function_ids = false;
  for (int i = 0; i < 30; ++i) {
    run.op("aten::mm", 30 * i, 5, {tensor({i + 1, 1}), tensor({1, 1})});
    run.op(i % 3 == 0 ? "aten::relu" : "aten::add", 30 * i + 10, 5);
  }
  Recorder host = run;
  host.operators.erase(host.operators.begin() + 7);
  run.operators.erase(run.operators.begin() + 41);
  const Converted converted = convert({{"host.json", host.host()}, {"device.json", run.device()}});
  CHECK(converted[Count::kOperatorsByOrder] == 58);
  CHECK(converted[Count::kHostTraceOnly] == 1);
  CHECK(converted.set.graph(0).nodes[converted.all("aten::mm").back()].flops == 60);
}

TEST_CASE("linking: several steps in Kineto and one in the host trace, where --step picks one") {
  Recorder all;
  Recorder second;
  for (int step = 0; step < 3; ++step) {
    for (Recorder* run : {&all, &second}) {
      if (run == &second && step != 1) continue;
      run->op(fmt::format("ProfilerStep#{}", step), 100 * step, 100);
      run->op("aten::mm", 100 * step + 10, 10, {tensor({2, 2}), tensor({2, 2})});
    }
    all.kernel(fmt::format("gemm{}", step), 100 * step + 12, 100 * step + 15, 95);
  }
  all.has_function_ids = false;
  const Files files = {{"host.json", second.host()}, {"device.json", all.device()}};
  const Converted whole = convert(files);
  CHECK(whole.node("gemm1").flops == 16);
  CHECK(whole.node("gemm0").flops == 0);
  CHECK(whole[Count::kDeviceTraceOnly] == 4);
  const Converted one = convert(files, {.step = 1});
  CHECK(one[Count::kOperatorsByOrder] == 2);
  CHECK(one[Count::kDeviceTraceOnly] == 0);
  CHECK(one.report.ranks[0].gpu_events == 1);
  CHECK(one.report.ranks[0].end == 110 * kMicrosecond);
  CHECK(one.warnings().empty());
}

TEST_CASE("linking: a launch may have any name, and a graph launch has many kernels") {
  Recorder run;
  const std::vector<std::string> calls = {"cudaLaunchKernelExC", "cudaLaunchCooperativeKernel",
                                          "cuLaunchKernelEx", "hipExtModuleLaunchKernel",
                                          "futureLaunch"};
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const double start = 20.0 * static_cast<double>(i);
    run.op("triton_poi_" + calls[i], start, 10);
    run.gpu("triton_" + calls[i], run.runtime(calls[i], start + 1, 2), start + 4, 3);
  }
  const int graph = run.runtime("cudaGraphLaunch", 200, 50);
  run.gpu("in graph 1", graph, 210, 100);
  run.gpu("in graph 2", graph, 311, 100, 8);
  run.gpu("Memset", graph, 412, 10, 7, "", "gpu_memset");
  const Converted converted =
      convert({{"device.json", replaced(run.device(), R"("cuda_runtime", "name": "cuLaunch)",
                                        R"("cuda_driver", "name": "cuLaunch)")}});
  for (const std::string& call : calls)
    CHECK(converted.caller_of("triton_" + call) == "triton_poi_" + call);
  CHECK(converted[Count::kLaunches] == 8);
  CHECK(converted.precedes("in graph 2", "Memset"));
  CHECK(converted.replay() == 420);
}

TEST_CASE("linking: kernels without a launch, launches without a kernel, and wrong external ids") {
  Recorder run;
  run.op("aten::a", 0, 10);
  run.op("aten::b", 20, 10);
  run.runtime("cudaLaunchKernel", 1, 2);
  run.gpu("from before", 55, 0, 4);
  run.gpu("by external id", -1, 8, 5, 7, R"("External id": 10)");
  run.kernel("by correlation", 22, 25, 50, 7, R"("External id": 10)");
  const Converted converted = convert(run);
  CHECK(converted.caller_of("by external id") == "aten::a");
  CHECK(converted.caller_of("by correlation") == "aten::b");
  CHECK(converted.precedes("from before", "by external id"));
  CHECK(converted[Count::kGuessedLaunches] == 2);
  CHECK(converted[Count::kMissingKernels] == 1);
}

TEST_CASE("linking: a run on a GPU whose trace has no GPU events is not passed for complete") {
  Recorder run;
  run.op("aten::mm", 0, 10, {tensor({2, 2}), tensor({2, 2})});
  CHECK(convert(run).warnings() == Containing{"THE GPU'S WORK IS MISSING"});
  const std::string on_cpu = replaced(replaced(run.host(), "cuda:0", "cpu"), "cuda:0", "cpu");
  CHECK(convert({{"host.json", on_cpu}, {"device.json", run.device()}}).warnings().empty());

  run.runtime("cudaStreamBeginCapture", 20, 1);
  run.runtime("cudaLaunchKernel", 22, 1);
  run.runtime("cudaStreamEndCapture", 24, 1);
  run.runtime("cudaLaunchKernel", 26, 1);
  CHECK(convert(run)[Count::kMissingKernels] == 1);
}

TEST_CASE("linking: one stream number on two devices, and kernels with equal times") {
  Recorder run;
  run.kernel("a", 0, 10, 0);
  run.kernel("b", 3, 10, 0);
  run.kernel("c", 6, 10, 100);
  run.kernel("other device", 9, 12, 100, 7, R"("device": 1)");
  const Converted converted = convert(files_of({run}), {.splits_gpus = false});
  CHECK(converted.precedes("a", "b"));
  CHECK(converted.precedes("b", "c"));
  CHECK(!converted.precedes("c", "other device"));
  CHECK(converted[Count::kOverlaps] == 0);
}

TEST_CASE("linking: zero times, old categories, and thread ids that are strings") {
  const Converted converted = convert({{"old.json", R"([
    {"ph": "X", "cat": "Operator", "name": "aten::a", "pid": 1, "tid": "77", "ts": 5000, "dur": 30, "args": {"External id": 4}},
    {"ph": "X", "cat": "Runtime", "name": "cudaLaunchKernel", "pid": 1, "tid": "1402", "ts": 5005, "dur": 2, "args": {"correlation": 1, "external id": 4}},
    {"ph": "X", "cat": "Runtime", "name": "cudaLaunchKernel", "pid": 1, "tid": "77", "ts": 5020, "dur": 2, "args": {"correlation": 2}},
    {"ph": "X", "cat": "Kernel", "name": "timed", "pid": 0, "tid": "stream 7", "ts": 5008, "dur": 9, "args": {"correlation": 1}},
    {"ph": "X", "cat": "Kernel", "name": "untimed", "pid": 0, "tid": "stream 7", "ts": 0, "dur": 0, "args": {"correlation": 2}}])"}});
  CHECK(converted.caller_of("timed") == "aten::a");
  CHECK(converted.notes("timed").stream == "stream 7");
  CHECK(converted.precedes("timed", "untimed"));
  CHECK(converted[Count::kMissingTimes] == 1);
  CHECK(converted.replay() == 30);
}

TEST_CASE("linking: fractions of a microsecond are exact, even since 1970") {
  const Converted converted = convert({{"t.json", R"({"traceEvents": [
    {"ph": "X", "cat": "cpu_op", "name": "outer", "pid": 1, "tid": 1, "ts": 1712195495520100.7, "dur": 0.2},
    {"ph": "X", "cat": "cpu_op", "name": "inner", "pid": 1, "tid": 1, "ts": 1712195495520100.801, "dur": 9.9e-2},
    {"ph": "X", "cat": "cpu_op", "name": "next", "pid": 1, "tid": 1, "ts": 1712195495520100.9, "dur": 1}]})"}});
  CHECK(converted.node("outer").duration == 101);
  CHECK(converted.node("inner").duration == 99);
  CHECK(converted.caller_of("next").empty());
}

TEST_CASE("linking: kernels that overlap on a stream, by nanoseconds or by seconds") {
  Recorder run;
  run.kernel("a", 0, 5, 10.004);
  run.kernel("b", 3, 15, 10);
  run.kernel("endless", 6, 25, 3e6);
  run.kernel("c", 9, 40, 10);
  const Converted converted = convert(run);
  CHECK(converted.node("b").duration == 9'996);
  CHECK(converted.time_of("endless") == 15);
  CHECK(converted[Count::kOverlaps] == 2);
  CHECK(converted.report.ranks[0].end == 50 * kMicrosecond);
}

TEST_CASE("linking: Python's functions are counted, and change nothing") {
  Recorder run = linear_layer();
  for (int i = 0; i < 5000; ++i)
    run.event(
        R"json({"ph": "X", "cat": "python_function", "name": "f.py(3)", "pid": 900, "tid": 41, "ts": 1000011, "dur": 3})json");
  const Converted converted = convert(run);
  check_linear_layer(converted);
  CHECK(converted[Count::kPythonFunctions] == 5000);
}

TEST_CASE("linking: a host event without a time does not stretch the step back to 1970") {
  for (const std::string times :
       {R"("ts": 0, "dur": 0)", R"("ts": null, "dur": 5)", R"("dur": 5)"}) {
    for (const std::string category : {"cpu_op", "cuda_runtime"}) {
      Recorder run = linear_layer();
      run.event(
          fmt::format(R"({{"ph": "X", "cat": "{}", "name": "lost", "pid": 900, "tid": 41, {}}})",
                      category, times));
      const Converted converted = convert(run);
      INFO(category << times);
      CHECK(converted.replay() == 232);
      CHECK(converted[Count::kMissingTimes] == 1);
    }
  }
}

}  // namespace etforge::test
