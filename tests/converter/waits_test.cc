// No duration holds a wait: when what was waited for takes no time, the step is that much shorter.
#include <fmt/format.h>

#include "recorder.h"
#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

void sync_event(Recorder& run, const std::string& name, int correlation, int stream,
                int on_stream = -1, int record = -1) {
  run.gpu(name, correlation, 0, 1, stream,
          fmt::format(R"("wait_on_stream": {}, "wait_on_cuda_event_record_corr_id": {})", on_stream,
                      record),
          "cuda_sync");
}

// Rank 1 comes to the all-reduce 300 µs later, and the transfer takes 100.
std::vector<Recorder> late_member(double skew = 0) {
  std::vector<Recorder> ranks = {Recorder(0, 2), Recorder(1, 2)};
  for (int rank = 0; rank < 2; ++rank) {
    Recorder& run = ranks[rank];
    const double zero = rank * skew;
    run.kernel(rank == 0 ? "quick" : "slow", zero, zero + 2, 98 + 300 * rank);
    run.nccl("c10d::allreduce_", "allreduce", zero + 10, list({tensor({256})}), "0", 0, 1, 2);
    run.kernel("ncclKernel_AllReduce", zero + 14, zero + 100 + 300 * rank, 400 - 300 * rank, 20);
    run.op("record_param_comms", zero + 30, 2,
           {number(1), list({text("0"), text("")}), number(0), text("wait")});
    run.kernel("after", zero + 40, zero + 500, 50);
    run.runtime("cudaDeviceSynchronize", zero + 50, 505);
  }
  return ranks;
}

}  // namespace

TEST_CASE("waits: the host's, without a profiler step or any synchronisation event") {
  for (const std::string call :
       {"cudaDeviceSynchronize", "cudaStreamSynchronize", "hipEventSynchronize", "cudaFree"}) {
    Recorder run;
    run.kernel("long", 0, 2, 1000);
    run.op("aten::item", 10, 1000);
    run.runtime(call, 12, 995);
    run.op("aten::next", 1010, 10);
    const Converted converted = convert(run);
    INFO(call);
    CHECK(converted.time_of(call) == 5);
    CHECK(converted.precedes("long", "aten::next"));
    CHECK(converted.replay() == 1020);
    CHECK(converted.replay("long") == 30);
  }
}

TEST_CASE("waits: a copy to pageable memory blocks, and one to pinned memory does not") {
  for (const bool is_pageable : {true, false}) {
    Recorder run;
    run.kernel("long", 0, 2, 1000);
    const std::string copy =
        is_pageable ? "Memcpy DtoH (Device -> Pageable)" : "Memcpy DtoH (Device -> Pinned)";
    run.gpu(copy, run.runtime("cudaMemcpyAsync", 10, is_pageable ? 1000 : 5), 1002, 4, 7, "",
            "gpu_memcpy");
    run.op("aten::next", is_pageable ? 1010 : 15, 10);
    const Converted converted = convert(run);
    CHECK(converted.precedes(copy, "aten::next") == is_pageable);
    CHECK(converted.replay("long") == (is_pageable ? 28 : 25));
  }
}

TEST_CASE("waits: a launch that a full queue holds back") {
  Recorder run;
  for (int i = 0; i < 1100; ++i) {
    const double start = i < 1000 ? 2 * i : 1e4 * (i - 1000) + (i == 1000 ? 2000 : 5);
    const double end = i < 1000 ? start + 2 : 1e4 * (i - 999) + 5;
    run.gpu("work", run.runtime("cudaLaunchKernel", start, end - start), 2 + 1e4 * i, 1e4);
  }
  const Converted converted = convert(run);
  CHECK(converted.replay() == 11'000'002);
  CHECK(converted.replay("work") < 3000);
}

TEST_CASE("waits: recorded events give edges between streams, even where nothing had to wait") {
  Recorder run;
  run.kernel("producer", 0, 2, 10);
  const int record = run.runtime("cudaEventRecord", 4, 1);
  run.kernel("unrelated", 6, 12, 10);
  sync_event(run, "Stream Wait Event", run.runtime("cudaStreamWaitEvent", 50, 1), 8, 7, record);
  run.kernel("consumer", 60, 62, 10, 8);
  sync_event(run, "Event Sync", run.runtime("cudaEventSynchronize", 80, 1), -1, 7, record);
  run.op("aten::next", 90, 5);
  const Converted converted = convert(run);
  CHECK(converted.precedes("producer", "consumer"));
  CHECK(converted.precedes("producer", "aten::next"));
  CHECK(!converted.precedes("unrelated", "consumer"));
  CHECK(!converted.precedes("unrelated", "aten::next"));
  CHECK(converted[Count::kRecordedWaits] == 2);
}

TEST_CASE("waits: one for later work is dropped, and makes no cycle") {
  Recorder run;
  sync_event(run, "Stream Wait Event", run.runtime("cudaStreamWaitEvent", 0, 1), 8, 7, 105);
  run.kernel("early", 2, 5, 10, 8);
  sync_event(run, "Stream Wait Event", run.runtime("cudaStreamWaitEvent", 6, 1), 7, 8, 103);
  run.kernel("late", 8, 15, 10, 7);
  run.runtime("cudaEventRecord", 11, 1);
  const Converted converted = convert(run);
  CHECK(converted.precedes("early", "late"));
  CHECK(converted[Count::kBackwardWaits] == 1);
}

TEST_CASE("waits: a collective lasts as long as its shortest kernel") {
  const Converted converted = convert(files_of(late_member()));
  CHECK(converted.time_of("ncclKernel_AllReduce", 0) == 100);
  CHECK(converted.precedes("quick", "ncclKernel_AllReduce"));
  CHECK(converted.precedes("ncclKernel_AllReduce", "after"));
  CHECK(converted.replay() == 555);
  CHECK(converted.replay("ncclKernel_AllReduce") == 455);
  CHECK(converted.replay("slow") == 255);
}

TEST_CASE("waits: ranks keep their offsets, unless their clocks cannot both be right") {
  CHECK(convert(files_of(late_member(20))).time_of("(start offset)", 1) == 20);
  const Converted skewed = convert(files_of(late_member(5000)));
  CHECK(skewed[Count::kShiftedClocks] == 1);
  CHECK(skewed.replay() == 555);
}

TEST_CASE("waits: with a rank missing, a collective keeps its recorded time") {
  const Converted converted = convert(late_member()[0]);
  CHECK(converted.set.num_npus() == 2);
  CHECK(converted.time_of("ncclKernel_AllReduce") == 400);
  CHECK(converted.replay() == 555);
}

TEST_CASE("waits: compute that overlaps a collective does not wait for it") {
  Recorder run(0, 2);
  run.nccl("c10d::allreduce_", "allreduce", 0, list({tensor({256})}), "0", 0, 1, 2);
  run.runtime("cudaStreamWaitEvent", 2, 1);
  run.kernel("ncclKernel_AllReduce", 4, 6, 10, 20);
  run.kernel("overlapped", 30, 32, 10);
  run.runtime("cudaStreamWaitEvent", 50, 1);
  run.kernel("optimizer", 60, 62, 10);
  const Converted converted = convert(run);
  CHECK(!converted.precedes("ncclKernel_AllReduce", "overlapped"));
  CHECK(converted.precedes("ncclKernel_AllReduce", "optimizer"));
}

TEST_CASE("waits: the main thread's for the backward pass, in which it may take part") {
  Recorder run;
  run.op("backward", 0, 1000);
  run.op("aten::ones_like", 5, 5);
  run.op("autograd::engine::evaluate_function: A", 20, 600, {}, 2);
  run.op("autograd::engine::evaluate_function: OnCpu", 500, 10);
  run.op("autograd::engine::evaluate_function: B", 620, 370, {}, 2);
  run.op("Optimizer.step#SGD.step", 1000, 50);
  const Converted converted = convert(run);
  CHECK(converted.time_of("backward") == 25);
  CHECK(converted.notes("autograd::engine::evaluate_function: B").pass == Pass::kBackward);
  CHECK(converted.replay() == 1050);
  CHECK(converted.replay("autograd::engine::evaluate_function: B") == 680);
  CHECK(convert({{"host.json", run.host()}})
            .precedes("autograd::engine::evaluate_function: B", "Optimizer.step#SGD.step"));
}

TEST_CASE("waits: Gloo's, for a blocking call at once and for gradients before the optimizer") {
  for (const bool is_async : {false, true}) {
    std::vector<Recorder> ranks = {Recorder(0, 2), Recorder(1, 2)};
    for (Recorder& run : ranks) {
      run.op("c10d::allreduce_", 0, 10, {list({tensor({64})}), opaque(), flag(is_async)});
      run.op("gloo:all_reduce", 10, 500, {tensor({64})}, 2);
      run.op("aten::work", is_async ? 10 : 510, 600);
      run.op("Optimizer.step#SGD.step", is_async ? 610 : 1110, 10);
    }
    const Converted converted = convert(files_of(ranks));
    CHECK(converted.precedes("gloo:all_reduce", "Optimizer.step#SGD.step"));
    const Graph& graph = converted.set.graph(0);
    const auto transfer = std::ranges::find_if(graph.nodes, &Node::is_collective);
    CHECK(transfer->duration == 500 * kMicrosecond);
    CHECK(converted.replay() == (is_async ? 620 : 1120));
    CHECK(converted.replay("gloo:all_reduce") == 620);
  }
}

TEST_CASE("waits: a Gloo message does not last as long as the work before its wait()") {
  for (const bool receiver_blocks : {false, true}) {
    std::vector<Recorder> ranks = {Recorder(0, 2), Recorder(1, 2)};
    for (int rank = 0; rank < 2; ++rank) {
      Recorder& run = ranks[rank];
      const bool blocks = rank == 1 && receiver_blocks;
      const int posted = rank == 0 ? 100 : 0;
      run.op(rank == 0 ? "c10d::send" : "c10d::recv_", posted, 10,
             {list({tensor({64})}), opaque(), number(1 - rank), number(0)});
      run.op(rank == 0 ? "gloo:send" : "gloo:recv", posted + 5, blocks ? 400 : 5010);
      if (!blocks) run.op("aten::work", posted + 10, 5000);
      run.op("aten::use", blocks ? 405 : posted + 5015, 10);
    }
    const Converted converted = convert(files_of(ranks));
    const Graph& graph = converted.set.graph(1);
    const auto message = std::ranges::find_if(graph.nodes, &Node::is_message);
    CHECK(message->duration == (receiver_blocks ? 300 * kMicrosecond : 0));
    CHECK(converted[Count::kGuessedTransfers] == (receiver_blocks ? 0 : 1));
    CHECK(converted.replay() == 5125);
    CHECK(converted.replay("aten::work") < (receiver_blocks ? 430 : 150));
  }
}

TEST_CASE("waits: a member's kernel without a duration is not the shortest") {
  Files files = files_of(late_member());
  files["device.0.json"] = replaced(files["device.0.json"], R"("dur": 400.000)", R"("dur": 0)");
  CHECK(convert(files).time_of("ncclKernel_AllReduce") == 100);
}

TEST_CASE("waits: NCCL's stream waits for the caller's, even one that began with a collective") {
  Recorder run(0, 2);
  run.nccl("c10d::broadcast_", "broadcast", 0, list({tensor({4})}), "0", 0, 1, 2);
  run.kernel("ncclKernel_Broadcast", 3, 6, 10);
  run.kernel("gradient", 30, 32, 10);
  run.nccl("c10d::allreduce_", "allreduce", 100, list({tensor({4})}), "0", 0, 1, 2);
  run.kernel("ncclKernel_AllReduce", 103, 106, 10, 20);
  CHECK(convert(run).precedes("gradient", "ncclKernel_AllReduce"));
}

}  // namespace etforge::test
