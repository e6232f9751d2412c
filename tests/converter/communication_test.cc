// The kind, size, group and peer of each call.
#include <fmt/format.h>

#include "recorder.h"
#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {

TEST_CASE("calls: a kernel's name does not decide its kind") {
  for (const std::string kernel : {"ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclWork*)",
                                   "ncclDevKernel_SendRecv", "ncclDevKernel_Generic_4"}) {
    const Converted converted = convert_job(2, [&](Recorder& run, int rank) {
      int start = 0;
      for (const std::string name : {rank == 0 ? "send" : "recv", "all_to_all", "allreduce"}) {
        run.nccl("", name, start, floats(8), "0", 0, 1, 2, start == 0 ? 1 - rank : -1);
        run.kernel(kernel, start + 3, start + 6, 20, 9);
        start += 50;
      }
    });
    CHECK(converted.calls(0) ==
          Calls{"send 32 to 1", "all_to_all 32 on 0-1", "all_reduce 32 on 0-1"});
    CHECK(converted.calls(1)[0] == "recv 32 from 0");
    CHECK(converted.all(kernel).size() == 3);
  }
}

TEST_CASE("calls: coalesced collectives, whose kernels say nothing") {
  const Converted converted = convert_job(2, [](Recorder& run, int) {
    const Value shards = list({tensor({2}), tensor({3})});
    const Value wholes = list({tensor({4}), tensor({6})});
    run.op("c10d::allgather_into_tensor_coalesced_", 0, 10, {wholes, shards, opaque()});
    run.op("c10d::reduce_scatter_tensor_coalesced_", 20, 10, {shards, wholes, opaque()});
    run.op("c10d::allreduce_coalesced_", 40, 10, {wholes, opaque()});
    for (const int start : {0, 20, 40})
      run.kernel("ncclDevKernel_Generic", start + 2, start + 5, 10, 9);
    run.nccl("", "allreduce", 60, floats(99), "0", 0, 1, 2);
    run.nccl("", "allreduce", 70, floats(299), "0", 0, 1, 2);
    run.kernel("ncclDevKernel_AllReduce", 85, 88, 40, 9);
  });
  CHECK(converted.calls() == Calls{"all_gather 40 on 0-1", "reduce_scatter 40 on 0-1",
                                   "all_reduce 40 on 0-1", "all_reduce 396 on 0-1",
                                   "all_reduce 1196 on 0-1"});
  CHECK(converted.time_of("ncclDevKernel_AllReduce") == Approx(10).margin(0.1));
  CHECK(converted.replay() == Approx(127).margin(0.2));
}

TEST_CASE("calls: batched sends and receives share the kernel that follows them") {
  const Converted converted = convert_job(3, [](Recorder& run, int rank) {
    run.nccl("", "send", 0, floats(4), "0", 0, 1, 3, (rank + 1) % 3);
    run.nccl("", "recv", 10, floats(4), "0", 0, 1, 3, (rank + 2) % 3);
    run.kernel("ncclDevKernel_SendRecv", 25, 27, 100, 9);
    run.op("nccl:coalesced", 30, 1);
  });
  CHECK(converted.calls(2) == Calls{"send 16 to 0", "recv 16 from 1"});
  CHECK(converted.replay() == 126);
}

TEST_CASE(
    "calls: a kernel without group fields, a record without a group name, and a bare kernel") {
  const Converted converted = convert_job(4, [](Recorder& run, int rank) {
    run.nccl("c10d::allreduce_", "allreduce", 0, floats(4), "", rank % 2, 2, 2);
    run.kernel("ncclKernel_AllReduce", 3, 6, 20, 9);
    run.kernel("ncclKernel_AllGather_RING_LL_Sum_int8_t", 50, 53, 20, 9);
    run.kernel("ncclDevKernel_Generic", 80, 83, 20, 9);
  });
  CHECK(converted.calls(3) == Calls{"all_reduce 16 on 1, 3", "all_gather 0 on 0-3"});
  CHECK(converted.time_of("ncclDevKernel_Generic") == 20);
  CHECK(converted[Count::kGuessedKinds] == 4);
  CHECK(converted.warnings() ==
        Containing{"dropped sizes of calls, which no known operator's inputs give: 4"});
  CHECK(converted.warnings() ==
        Containing{"dropped calls without a kind or partner, now plain time: 4"});
}

TEST_CASE("calls: peers are counted within their group, and keep their tags") {
  const Converted converted = convert_job(4, [](Recorder& run, int rank) {
    run.op(rank < 2 ? "c10d::send" : "c10d::recv_", 0, 10,
           {floats(4), opaque(), number(rank < 2 ? 1 : 0), number(42)});
    run.nccl("", rank < 2 ? "send" : "recv", 0, floats(4), rank % 2 == 0 ? "1" : "2", rank % 2, 2,
             2, rank < 2 ? 1 : 0);
    run.op(rank < 2 ? "nccl:send 0->1" : "nccl:recv 1<-0", 2, 6);
    run.kernel("ncclDevKernel_SendRecv", 3, 6, 20, 9);
  });
  CHECK(converted.calls(3) == Calls{"recv 16 from 1"});
  CHECK(converted.calls(0) == Calls{"send 16 to 2"});
  CHECK(converted.node("ncclDevKernel_SendRecv").tag == 42);
}

TEST_CASE("groups: the world's empty list, groups of one, and Gloo's twins") {
  const Converted converted = convert_job(2, [](Recorder& run, int rank) {
    run.groups(fmt::format(
        R"([{{"pg_name": "0", "backend_config": "cuda:nccl", "ranks": [], "group_size": 2}},
        {{"pg_name": "1", "backend_config": "cpu:gloo", "ranks": [0, 1], "group_size": 2}},
        {{"pg_name": "{}", "backend_config": "cuda:nccl", "ranks": [{}], "group_size": 1}}])",
        2 + rank, rank));
    run.nccl("c10d::allreduce_", "allreduce", 10, floats(1), "0", -1, -1, 2, rank);
    run.kernel("ncclKernel_AllReduce", 13, 16, 20, 9);
    run.nccl("c10d::allreduce_", "allreduce", 50, floats(2), std::to_string(2 + rank), -1, -1, 1,
             0);
    gloo(run, "c10d::allreduce_", "gloo:all_reduce", 80, 20, {floats(3), opaque(), flag(false)}, 2);
  });
  CHECK(converted.calls(1) ==
        Calls{"all_reduce 4 on 0-1", "all_reduce 8 on 1", "all_reduce 12 on 0-1"});
  std::vector<std::string> names;
  for (const NamedGroup& group : converted.set.provenance->groups) names.push_back(group.name);
  CHECK(names == Calls{"0", "2", "3", "1"});
  CHECK(converted.node("## process_group:init ##").type == NodeType::kMetadata);
}

TEST_CASE("groups: an old table, with handles and maps of ranks, that is cut short") {
  Recorder run(1, 400);
  std::string ranks;
  for (int i = 0; i < 128; ++i) ranks += fmt::format(R"("{}": {}, )", 2 * i + 1, i);
  run.groups(
      R"([{"pg_id": 70, "backend_config": "cuda:nccl", "ranks": {"0": 1, "1": 0}}, {"pg_id": 71, "backend_config": "cuda:nccl", "ranks": {)" +
      ranks + "\"25");
  run.op(
      "record_param_comms", 10, 5,
      {floats(1), number(1), number(70), number(0), text("allreduce"), numbers({}), numbers({})});
  run.op("record_param_comms", 20, 5,
         {floats(2), number(1), number(71), number(0), text("allreduce"), numbers({}), numbers({}),
          number(200)});
  const Converted converted = convert(run);
  const std::vector<NamedGroup>& groups = converted.set.provenance->groups;
  REQUIRE(groups.size() == 2);
  CHECK(groups[0].members == std::vector<Rank>{1, 0});
  CHECK(groups[1].members.size() == 200);
  CHECK(groups[1].members.back() == 399);
}

TEST_CASE("groups: lists with an ellipsis, and a name that is a hash") {
  Recorder run(2, 128);
  run.kernel(
      "ncclDevKernel_SendRecv", 0, 3, 20, 9,
      R"("Collective name": "all_to_allv", "In msg nelems": 640, "dtype": "BFloat16", "Group size": 64, "In split size": "[9, 11, 10, ...]",
                "Process Group Name": "9f86d081884c", "Process Group Ranks": "[0, 2, 4, 6, ..., 126]")");
  const Converted converted = convert({{"device.json", run.device()}});
  const NamedGroup& group = converted.set.provenance->groups.at(0);
  CHECK(group.name == "9f86d081884c");
  CHECK(group.members.size() == 64);
  CHECK(group.members.back() == 126);
  CHECK(converted.node("ncclDevKernel_SendRecv", 2).bytes == 1280);
  CHECK(converted[Count::kGuessedSplits] == 1);
  CHECK(converted.set.graphs.size() == 3);
}

TEST_CASE("calls: lists of tensors, roots, and an uneven all-to-all, also with a rank missing") {
  const std::vector<Recorder> ranks = job_of(2, [](Recorder& run, int rank) {
    gloo(run, "c10d::allgather_", "gloo:all_gather", 0, 20,
         {list({list({tensor({5}), tensor({5})})}), floats(5), opaque(), flag(false)}, 2);
    gloo(run, "c10d::broadcast_", "gloo:broadcast", 50, 20,
         {list({tensor({5}), tensor({6})}), opaque(), number(1), number(0), flag(false)}, 2);
    gloo(run, "c10d::alltoall_base_", "gloo:all_to_all", 100, 20,
         {tensor({rank == 0 ? 4 : 6, 10}), tensor({rank == 0 ? 3 : 7, 10}), opaque(),
          numbers({1 + rank, 3 + rank}), numbers({1 + 2 * rank, 2 + 2 * rank}), flag(false)},
         2);
  });
  for (const Converted& converted : {convert(files_of(ranks)), convert(ranks[0])}) {
    CHECK(converted.calls() ==
          Calls{"all_gather 40 on 0-1", "broadcast 44 on 0-1", "all_to_all 120 on 0-1"});
    CHECK(converted.notes("gloo:broadcast").root == 1);
    CHECK(converted.notes("gloo:all_to_all").send_sizes == std::vector<Bytes>{40, 80});
    CHECK(converted.notes("gloo:all_to_all").recv_sizes == std::vector<Bytes>{40, 120});
  }
}

TEST_CASE("groups: a Gloo call's is the one whose members call at the same time") {
  const Converted converted = convert_job(4, [](Recorder& run, int rank) {
    run.groups(fmt::format(
        R"([{{"pg_name": "0", "ranks": [], "group_size": 4}}, {{"pg_name": "a{}", "ranks": [{}, {}]}}, {{"pg_name": "b{}", "ranks": [{}, {}]}}])",
        rank % 2, rank % 2, rank % 2 + 2, rank / 2, rank / 2 * 2, rank / 2 * 2 + 1));
    run.op("ProfilerStep#1", 0, 500);
    gloo(run, "c10d::allreduce_", "gloo:all_reduce", rank < 2 ? 10 : 200, 50,
         {floats(1), opaque(), flag(false)}, 2);
  });
  CHECK(converted.calls(3) == Calls{"all_reduce 4 on 2-3"});
  CHECK(converted[Count::kGuessedGroups] == 4);
}

TEST_CASE("calls: one that only some members recorded becomes plain time") {
  const Converted converted = convert_job(2, [](Recorder& run, int rank) {
    for (int i = rank; i < 3; ++i) {
      run.nccl("c10d::allreduce_", "allreduce", 50 * i, floats(i + 1), "0", 0, 1, 2);
      run.kernel("ncclKernel_AllReduce", 50 * i + 3, 50 * i + 6, 20, 9);
    }
  });
  CHECK(converted.calls(0) == Calls{"all_reduce 8 on 0-1", "all_reduce 12 on 0-1"});
  CHECK(converted.all("ncclKernel_AllReduce").size() == 3);
  CHECK(converted[Count::kUnmatchedCalls] == 1);
}

TEST_CASE("groups: a call on all ranks is found although one rank is in no other group") {
  const Converted converted = convert_job(3, [](Recorder& run, int rank) {
    run.groups(fmt::format(R"([{{"pg_name": "0", "ranks": [], "group_size": 3}}{}])",
                           rank == 0 ? "" : R"(, {"pg_name": "1", "ranks": [1, 2]})"));
    run.op("ProfilerStep#1", 0, 500);
    const Values inputs = {floats(1), opaque(), flag(false)};
    if (rank > 0) gloo(run, "c10d::allreduce_", "gloo:all_reduce", 50, 50, inputs, 12);
    gloo(run, "c10d::allreduce_", "gloo:all_reduce", rank == 0 ? 10 : 200, rank == 0 ? 240 : 50,
         inputs, 2);
  });
  CHECK(converted.calls(0) == Calls{"all_reduce 4 on 0-2"});
  CHECK(converted.calls(2) == Calls{"all_reduce 4 on 1-2", "all_reduce 4 on 0-2"});
  CHECK(converted[Count::kGuessedGroups] == 4);
}

TEST_CASE("calls: Gloo's with several tensors or labels, from Kineto alone") {
  Recorder run(0, 2);
  run.op("c10d::allreduce_coalesced_", 0, 5);
  run.op("gloo:all_reduce", 5, 20, {}, 2).args =
      R"("Input Dims": [[14], [15]], "Input type": ["float", "float"])";
  run.op("c10d::reduce_scatter_", 50, 5);
  for (int i = 0; i < 2; ++i)
    run.op("gloo:all_reduce", 55 + i, 40 - 30 * i, {}, 2 + i).args =
        R"("Input Dims": [[12]], "Input type": ["float"])";
  const Converted converted = convert({{"device.json", run.device()}});
  CHECK(converted.calls() == Calls{"all_reduce 116 on 0-1", "reduce_scatter 96 on 0-1"});
  const Graph& graph = converted.set.graph(0);
  CHECK(std::ranges::find(graph.nodes, Bytes{96}, &Node::bytes)->duration == 40 * kMicrosecond);
}

TEST_CASE("calls: the record's inputs and attributes in each schema") {
  const auto inputs = [](const Value& sequence, const Value& group, const Values& rest) {
    Values all = {floats(4),         sequence,    group,      number(1),
                  text("allreduce"), numbers({}), numbers({})};
    all.insert(all.end(), rest.begin(), rest.end());
    return all;
  };
  const Value pair = list({text("5"), text("tensor")});
  const Values strided = {number(1), number(2), number(2)};
  for (const Values& values :
       {inputs(number(1), number(70), {number(2)}), inputs(number(1), pair, strided),
        inputs(list({number(1), flag(false)}), pair, strided)}) {
    Recorder run(3, 4);
    run.groups(R"([{"pg_name": "5", "backend_id": 70, "ranks": [1, 3], "group_size": 2}])");
    run.op("record_param_comms", 10, 5, values);
    const std::string host = replaced(
        run.host(), R"("value": 513})",
        R"("value": 513},{"name": "pg_name", "type": "string", "value": "5"},{"name": "pg_size", "type": "uint64", "value": 2})");
    const Converted converted = convert({{"host.3.json", host}});
    CHECK(converted.calls(3) == Calls{"all_reduce 16 on 1, 3"});
    CHECK(converted.set.provenance->groups.at(0).name == "5");
  }
}

TEST_CASE("groups: without times, like calls on two groups keep to their own step") {
  const std::vector<Recorder> ranks = job_of(3, [](Recorder& run, int rank) {
    run.groups(fmt::format(R"([{{"pg_name": "0", "ranks": [], "group_size": 3}}{}])",
                           rank == 0 ? "" : R"(, {"pg_name": "1", "ranks": [1, 2]})"));
    for (int start = 0; start < 200; start += 100) {
      for (int i = 0; i < 9 && rank > 0; ++i) run.op("aten::add", start + i, 1);
      for (int i = 0; i < (rank == 0 ? 1 : 2); ++i)
        run.op("c10d::allreduce_", start + 10 + 10 * i, 5, {floats(1), opaque(), flag(false)});
      run.op("c10d::barrier", start + 50, 5, {tensor({1}), opaque(), flag(false)});
    }
  });
  const Converted converted = convert(
      {{"0.json", ranks[0].host()}, {"1.json", ranks[1].host()}, {"2.json", ranks[2].host()}});
  CHECK(converted.calls(0) == Calls{"all_reduce 4 on 0-2", "barrier 0 on 0-2",
                                    "all_reduce 4 on 0-2", "barrier 0 on 0-2"});
  CHECK(converted[Count::kUnmatchedCalls] == 0);
}

TEST_CASE("calls: a receive from any source takes no later message for a missing rank's") {
  std::vector<Recorder> ranks = {Recorder(0, 3), Recorder(1, 3)};
  for (const int start : {0, 100}) {
    ranks[0].op("c10d::recv_any_source_", start, 5, {floats(1), opaque(), number(0)});
    ranks[0].op("gloo:recvAnySource", start + 2, 20);
  }
  ranks[1].op("c10d::send", 100, 5, {floats(1), opaque(), number(0), number(0)});
  ranks[1].op("gloo:send", 102, 20);
  const Converted converted = convert(files_of(ranks));
  const Graph& graph = converted.set.graph(0);
  const auto message = std::ranges::find_if(graph.nodes, &Node::is_message);
  CHECK(message->id > converted.all("c10d::recv_any_source_").at(1));
  CHECK(converted[Count::kUnmatchedCalls] == 1);
}

}  // namespace etforge::test
