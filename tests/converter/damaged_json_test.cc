// JSON as PyTorch really writes it.
#include <random>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "recorder.h"
#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

Recorder three_operators() {
  Recorder run;
  run.op("aten::first", 0, 10);
  run.op("aten::mm", 20, 10, {tensor({2, 3}), tensor({3, 4}), number(77)});
  run.op("aten::last", 40, 10);
  return run;
}

Converted host_alone(const std::string& host) { return convert({{"host.json", host}}); }
Converted device_alone(const std::string& device) { return convert({{"device.json", device}}); }

std::size_t operators_of(const Converted& converted) { return converted.report.ranks[0].operators; }

// Many pieces long.
Recorder long_run() {
  Recorder run;
  for (int i = 0; i < 3000; ++i) run.op(fmt::format("aten::op{}", i), 10 * i, 5, {tensor({i + 1})});
  return run;
}

}  // namespace

TEST_CASE("damaged JSON: a host trace that stops inside a string keeps its complete nodes") {
  const std::string host = three_operators().host();
  const Converted converted = host_alone(host.substr(0, host.find("aten::last") + 4));
  CHECK(operators_of(converted) == 2);
  CHECK(converted[Count::kCutFiles] == 1);
  CHECK(converted.warnings() ==
        Containing{fmt::format("cut short at byte {}", host.find("aten::last") + 4)});
}

TEST_CASE("damaged JSON: a host trace that ends after a comma, without its root") {
  const std::string host = three_operators().host();
  const Converted converted = host_alone(host.substr(0, host.rfind("    {\n")));
  CHECK(operators_of(converted) == 3);
  CHECK(converted[Count::kLostRecords] == 0);
  CHECK(converted.set.graph(0).header.find("1.1.1-chakra") != std::string::npos);
}

TEST_CASE("damaged JSON: missing commas, unbalanced braces and half-written nodes") {
  const std::string host = three_operators().host();
  for (const std::string& mended :
       {replaced(host, "},\n    {", "}\n    {"), replaced(host, "\"aten::mm\",", "\"aten::mm\""),
        replaced(host, "},\n    {", "}},\n    {")}) {
    const Converted converted = host_alone(mended);
    CHECK(converted.node("aten::mm").flops == 48);
    CHECK(operators_of(converted) == 3);
    CHECK(converted[Count::kRepairedJson] == 1);
  }
  const std::size_t start = host.rfind('{', host.find("aten::mm"));
  const std::size_t next = host.rfind("\n    {", host.find("aten::last"));
  for (std::size_t cut = start + 1; cut < next - 2; ++cut) {
    const Converted converted = host_alone(host.substr(0, cut) + host.substr(next));
    INFO(host.substr(start, cut - start));
    CHECK(converted.all("aten::mm").empty());
    CHECK(operators_of(converted) == 2);
    CHECK(converted.warnings() ==
          Containing{fmt::format("at byte {} has a record that is damaged", start)});
  }
}

TEST_CASE("damaged JSON: infinity and NaN, bare and quoted") {
  for (const std::string word :
       {"inf", "-inf", "nan", "Infinity", "-Infinity", "NaN", "\"-inf\""}) {
    const Converted converted = host_alone(replaced(three_operators().host(), "77", word));
    CHECK(converted.node("aten::mm").flops == 48);
    CHECK(converted[Count::kRepairedJson] == (word[0] == '"' ? 0 : 1));
  }
}

TEST_CASE("damaged JSON: quotes, control characters and backslashes in a name") {
  const std::map<std::string, std::string> names = {{R"({"layer": "mlp", "size": 3})", ""},
                                                    {R"(say "hi")", ""},
                                                    {"tab\tline\nbell\a", ""},
                                                    {"bad \xFF\xFE byte", "bad \uFFFD\uFFFD byte"},
                                                    {R"(C:\Users\new\train.py)", ""},
                                                    {R"(D:\work\)", ""}};
  for (const auto& [raw, read] : names) {
    INFO(raw);
    const Recorder run = three_operators();
    const Converted converted =
        convert({{"host.json", replaced(run.host(), "aten::first", raw)},
                 {"device.json", replaced(run.device(), "aten::first", raw)}});
    CHECK(converted.time_of(read.empty() ? raw : read) == 10);
    CHECK(converted[Count::kOperatorsById] == 3);
    CHECK(converted[Count::kRepairedJson] == 2);
  }
}

TEST_CASE("damaged JSON: a group's description without a value, or without quotes") {
  for (const std::string description : {"", "mesh_dp", "tensor parallel, [first]"}) {
    Recorder run(0, 2);
    run.kernel("ncclDevKernel_Generic", 0, 5, 50, 9,
               R"("Collective name": "allreduce", "Process Group Description": )" + description +
                   R"(, "In msg nelems": 10, "dtype": "Half", "Group size": 2)");
    const Converted converted = device_alone(run.device());
    CHECK(converted.calls() == std::vector<std::string>{"all_reduce 20 on 0-1"});
    CHECK(converted[Count::kRepairedJson] == 1);
    if (!description.empty()) CHECK(converted.notes("ncclDevKernel_Generic").axis == description);
  }
}

TEST_CASE("damaged JSON: what follows the events is read, whatever its traceName holds") {
  for (const std::string name : {"run[0].json]", R"(C:\Users\me\t].json)"}) {
    Recorder run = long_run();
    run.has_rank = false;
    run.trailer =
        R"("deviceProperties": [{"id": 0, "name": "a"},{"id": 1, "name": "b"}], "distributedInfo": {"rank": 1, "world_size": 2}, "traceName": ")" +
        name + "\"";
    const Converted converted = device_alone(run.device());
    CHECK(converted.report.ranks[0].rank == 1);
    CHECK(operators_of(converted) == 3000);
  }
}

TEST_CASE("recordings: gzip, cut gzip, UTF-16, a byte-order mark and CRLF") {
  const Recorder recorded = long_run();
  const Graph plain = convert(recorded).set.graph(0);
  for (const char* change :
       {"gzip host.0.json", "gzip device.0.json", "sed -i 's/$/\\r/' *",
        R"(sed -i '1s/^/\xEF\xBB\xBF/' *)", "for f in *; do iconv -t UTF-16 $f > x; mv x $f; done",
        "for f in *; do tr -d '\\n' < $f > x; mv x $f; done"}) {
    const Scratch scratch;
    for (const auto& [name, content] : files_of({recorded})) scratch.write(name, content);
    REQUIRE(run(change, scratch).status == 0);
    const Converted converted = convert_folder(scratch.path().string());
    INFO(change);
    CHECK((converted.set.graph(0) == plain));
    CHECK(converted.warnings().empty());
  }
  const Scratch scratch;
  scratch.write("device.json", recorded.device());
  REQUIRE(run("gzip device.json && truncate -s 20000 device.json.gz", scratch).status == 0);
  const Converted cut = convert_folder(scratch.path().string());
  CHECK(cut[Count::kCutFiles] == 1);
  CHECK(operators_of(cut) > 1000);
}

TEST_CASE("recordings: files are known by their content, and paired by process or by name") {
  std::vector<Recorder> ranks = {Recorder(0, 2), Recorder(1, 2)};
  ranks[0].op("aten::zero", 0, 10);
  ranks[1].op("aten::one", 0, 10);
  const Files others = {{"config.json", R"({"nodes": [1, 2], "lr": 0.1})"},
                        {"notes.txt", "traceEvents"}};
  const auto check = [&](Files files) {
    files.insert(others.begin(), others.end());
    const Converted converted = convert(files);
    CHECK(converted.time_of("aten::one", 1) == 10);
    CHECK(converted[Count::kOperatorsById] == 2);
  };
  check({{"host_a.json", ranks[0].device()},
         {"host_b.json", ranks[1].device()},
         {"kineto_7.json", ranks[1].host()},
         {"kineto_8.json", ranks[0].host()}});
  ranks[0].has_rank = ranks[1].has_rank = false;
  check({{"gpt2_et_0.json", replaced(ranks[0].host(), "900", "1")},
         {"gpt2_et_1.json", replaced(ranks[1].host(), "901", "1")},
         {"worker0_step_12.170.pt.trace.json", ranks[0].device()},
         {"worker1_step_12.169.pt.trace.json", ranks[1].device()}});
}

TEST_CASE("damaged JSON: random damage costs only the records that it touches, on any threads") {
  const std::string device = long_run().device();
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp)
  for (int round = 0; round < 30; ++round) {
    std::string damaged = device;
    const std::size_t places = 1 + random() % 5;
    for (std::size_t i = 0; i < places; ++i) {
      const std::size_t at = 300 + random() % (damaged.size() - 900);
      damaged.replace(at, random() % 20, std::string(random() % 3, "{}[]\",:\\x\n"[random() % 10]));
    }
    INFO("round " << round);
    Converted one;
    with_threads(1, [&] { one = device_alone(damaged); });
    CHECK(operators_of(one) >= 3000 - 2 * places);
    CHECK(one.all("aten::op2999").size() == 1);
    CHECK((device_alone(damaged).set.graph(0) == one.set.graph(0)));
  }
}

TEST_CASE("recordings: a file that is empty, or ends before its records, is left out by name") {
  const std::string device = three_operators().device();
  for (const std::string rest : {"", R"({"schemaVersion": 1, "deviceProperties": [)"}) {
    const Converted converted = convert({{"device.json", device}, {"host.json", rest}});
    CHECK(operators_of(converted) == 3);
    CHECK(converted.warnings() ==
          Containing{"host.json has no operators or GPU events, and was left out"});
  }
}

TEST_CASE("recordings: each rank may have a folder, whose name then gives the rank") {
  const Scratch scratch;
  for (int rank = 0; rank < 11; ++rank) {
    Recorder recorded(rank);
    recorded.op(fmt::format("aten::of{}", rank), 0, 10);
    std::filesystem::create_directory(scratch.path() / fmt::format("rank{}", rank));
    scratch.write(fmt::format("rank{}/et.json", rank), recorded.host());
  }
  const Converted converted = convert_folder(scratch.path().string());
  CHECK(converted.all("aten::of10", 10).size() == 1);
  CHECK(converted[Count::kGuessedRanks] == 0);
}

}  // namespace etforge::test
