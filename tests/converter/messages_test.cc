// Which send goes with which receive.
#include "recorder.h"
#include "support/catch.h"

namespace etforge::test {
namespace {

void nccl_message(Recorder& run, int rank, double start, int count, const std::string& group,
                  int tag = 0) {
  run.op(rank == 0 ? "c10d::send" : "c10d::recv_", start, 10,
         {floats(count), opaque(), number(1 - rank), number(tag)});
  run.nccl("", rank == 0 ? "send" : "recv", start, floats(count), group, 0, 1, 2, 1 - rank);
  run.kernel("on group " + group, start + 3, 100, 100, 20 + std::stoi(group));
}

}  // namespace

TEST_CASE("messages: order holds only within a group") {
  const int second = GENERATE(3000, 1000);
  const Converted converted = convert_job(2, [&](Recorder& run, int rank) {
    nccl_message(run, rank, 20 * rank, 1000, "1");
    nccl_message(run, rank, 20 - 20 * rank, second, "0");
  });
  CHECK(converted[Count::kCalls] == 4);
  for (const char* name : {"on group 0", "on group 1"})
    CHECK(converted.node(name, 0).tag == converted.node(name, 1).tag);
  CHECK(converted.node("on group 0").tag != converted.node("on group 1").tag);
}

TEST_CASE("messages: Gloo's, whose groups are not recorded, may cross if their sizes show it") {
  const Converted converted = convert_job(2, [](Recorder& run, int rank) {
    for (const int i : {0, 1}) {
      run.op(rank == 0 ? "c10d::send" : "c10d::recv_", 20 * i, 5,
             {floats(i == rank ? 1000 : 3000), opaque(), number(1 - rank), number(0)});
      run.op(rank == 0 ? "gloo:send" : "gloo:recv", 20 * i + 2, 60);
    }
  });
  CHECK(converted.calls(0) == Calls{"send 4000 to 1", "send 12000 to 1"});
  CHECK(converted.calls(1) == Calls{"recv 12000 from 0", "recv 4000 from 0"});
}

TEST_CASE("messages: NCCL ignores tags, and Gloo does not") {
  const Converted nccl =
      convert_job(2, [](Recorder& run, int rank) { nccl_message(run, rank, 0, 4, "0", rank); });
  CHECK(nccl.calls(1) == Calls{"recv 16 from 0"});
  CHECK(nccl.node("on group 0", 0).tag == nccl.node("on group 0", 1).tag);
  const Converted on_host = convert_job(2, [](Recorder& run, int rank) {
    run.op(rank == 0 ? "c10d::send" : "c10d::recv_", 0, 5,
           {floats(4), opaque(), number(1 - rank), number(rank)});
    run.op(rank == 0 ? "gloo:send" : "gloo:recv", 2, 20);
  });
  CHECK(on_host[Count::kUnmatchedCalls] == 2);
}

TEST_CASE("messages: in a host trace, a call after an isend is recorded inside it") {
  Files files;
  for (const int rank : {0, 1}) {
    Recorder run(rank, 2);
    const Values inputs = {floats(1000), opaque(), number(1 - rank), number(0)};
    run.op("c10d::send", 0, 50, inputs);
    run.op("gloo:send", 1, 2, {tensor({1000})});
    run.op("c10d::recv_", 10, 20, inputs);
    run.op("gloo:recv", 11, 2, {tensor({1000})});
    run.op("aten::add", 40, 5);
    files["rank" + std::to_string(rank) + ".json"] = run.host();
  }
  CHECK(convert(files).calls(1) == Calls{"send 4000 to 0", "recv 4000 from 0"});
}

}  // namespace etforge::test
