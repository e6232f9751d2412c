// Real runs, against what was counted in their raw files and what their programs did.
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "etforge/analysis/replay.h"
#include "etforge/analysis/stats.h"
#include "recorder.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/table_file.h"

namespace etforge::test {
namespace {

std::string folder_of(const std::string& name) {
  return (*shared_dir() / "pytorch" / name).string();
}

// As in expected.tsv, which has each kind's input bytes.
std::string calls_of(const Graph& graph) {
  std::map<std::string, std::pair<int, Bytes>> sums;
  for (const Node& node : graph.nodes) {
    if (!node.is_communication()) continue;
    std::string kind = node.type == NodeType::kSend ? "send" : "recv";
    if (node.is_collective()) kind = name_of(node.kind);
    std::erase(kind, '_');
    ++sums[kind].first;
    sums[kind].second +=
        kind == "allgather" ? node.bytes / graph.groups[node.link].size() : node.bytes;
  }
  std::string text;
  for (const auto& [kind, sum] : sums)
    text += fmt::format("{}{}={}/{}", text.empty() ? "" : ";", kind, sum.first, sum.second);
  return text.empty() ? "-" : text;
}

Json json_from(const std::string& command, const Scratch& scratch) {
  const Outcome outcome = run(command + " --json", scratch);
  INFO(command << "\n" << outcome.err);
  REQUIRE(outcome.status == 0);
  return Json::parse(outcome.out, command);
}

}  // namespace

TEST_CASE("real recordings: calls, their bytes and GPU events are as counted") {
  if (!shared_dir()) return;
  std::map<std::string, Converted> cases;
  for (Row& row : read_table(folder_of("expected.tsv"))) {
    if (!cases.contains(row["case"])) cases[row["case"]] = convert_folder(folder_of(row["case"]));
    const Graph& graph = cases[row["case"]].set.graph(std::stoi(row["rank"]));
    std::string calls = row["communication_calls/input_bytes"];
    while (calls.find("_base") != std::string::npos) calls = replaced(calls, "_base", "");
    std::erase(calls, '_');
    INFO(row["case"] << " rank " << row["rank"]);
    CHECK(calls_of(graph) == calls);
    if (row["gpu_events"] != "-")
      CHECK(std::ranges::count(graph.nodes, false, &Node::on_host) == std::stoi(row["gpu_events"]));
  }
  CHECK(cases.size() > 15);
}

TEST_CASE("real recordings: each converts for both targets, and what is written verifies") {
  if (!shared_dir()) return;
  const Scratch scratch;
  for (const char* kind : {"public", "recorded"}) {
    for (const auto& entry : std::filesystem::directory_iterator(folder_of(kind))) {
      for (const char* target : {"chakra", "astra-sim"}) {
        if (!entry.is_directory()) continue;
        const Outcome outcome = run(
            fmt::format("etforge convert {} --target {} -o out && etforge verify out --target {}",
                        entry.path().string(), target, target),
            scratch);
        INFO(entry.path() << outcome.err);
        CHECK(outcome.status == 0);
      }
    }
  }
}

TEST_CASE("real recordings: the replay takes the measured time, and little of it is unexplained") {
  if (!shared_dir()) return;
  for (const std::string name :
       {"public/megatron-tp8", "public/dlrm-8", "public/resnet-ddp-crossrun", "recorded/ddp-2",
        "recorded/tp-2", "recorded/fsdp-4", "recorded/pipeline-4"}) {
    const Converted converted = convert_folder(folder_of(name));
    const Replay replay = replay_recording(converted.set, converted.report,
                                           PlatformChoice({}).settle(converted.set.num_npus()), {});
    for (Rank rank = 0; rank < replay.ranks.size(); ++rank) {
      const double most = name.starts_with("public") ? 0.05 : 0.1;
      INFO(name << " rank " << rank);
      CHECK(replay.ranks[rank].replayed > 0);
      CHECK(std::abs(replay.ranks[rank].error()) < most);
      Nanoseconds delays = 0;
      for (const NodeIndex node : converted.all("(launch delay)", rank))
        delays += converted.set.graph(rank).nodes[node].duration;
      CHECK(static_cast<double>(delays) < (name.starts_with("public") ? 0.02 : 0.2) *
                                              static_cast<double>(replay.ranks[rank].measured));
    }
    // From the first step to the last event, worked out apart from the converter.
    if (name == "public/megatron-tp8") CHECK(replay.ranks[5].measured == 649'736 * kMicrosecond);
    if (name == "public/dlrm-8") CHECK(replay.ranks[1].measured == 19'951 * kMicrosecond);
  }
}

TEST_CASE("real recordings: Megatron's transfers are 50.1 ms, which a faster network takes away") {
  if (!shared_dir()) return;
  const Scratch scratch;
  const std::string folder = folder_of("public/megatron-tp8");
  CHECK(measure(convert_folder(folder).set).matmul_flops == Total{8} * 18'296'560'680'960);
  const Json recorded = json_from("etforge simulate " + folder, scratch);
  CHECK(recorded["exposed_comm_ns"].as_unsigned() == 50'099'000);
  const Json faster = json_from("etforge simulate " + folder +
                                    " --recost_network --set system.network.0.bandwidth=100TB/s "
                                    "--set system.network.0.latency=10ns",
                                scratch);
  CHECK(*faster["exposed_comm_ns"].as_unsigned() < 2'500'000);
  CHECK(*faster["step_time_ns"].as_unsigned() <= *recorded["step_time_ns"].as_unsigned());
}

TEST_CASE("real recordings: FLOPs, groups and peers are those that the program noted") {
  if (!shared_dir()) return;
  CHECK(measure(convert_folder(folder_of("recorded/tp-2")).set).matmul_flops ==
        Total{2} * 207'618'048);
  for (const std::string name : {"recorded/ddp-2", "recorded/pipeline-4"}) {
    const Converted converted = convert_folder(folder_of(name));
    const Json model = Json::parse(slurp(folder_of(name) + "/model.json"), name);
    Total flops = 0;
    for (Rank rank = 0; rank < converted.set.num_npus(); ++rank) {
      const Json& noted = model["ranks"].items()[rank];
      flops += *noted["flops_per_step"].as_unsigned();
      const Graph& graph = converted.set.graph(rank);
      std::size_t next = 0;
      for (const Node& node : graph.nodes) {
        if (!node.is_communication()) continue;
        const Json& call = noted["collectives_per_step"].items().at(next++);
        std::vector<Rank> members;
        for (const Json& member : call["ranks"].items()) members.push_back(*member.as_unsigned());
        if (node.is_collective()) CHECK(graph.groups[node.link].members(rank) == members);
        if (node.is_message())
          CHECK(graph.peers[node.link].of(rank) ==
                members[*call[node.type == NodeType::kSend ? "dst" : "src"].as_unsigned()]);
      }
      CHECK(next == noted["collectives_per_step"].items().size());
    }
    CHECK(measure(converted.set).matmul_flops == flops);
  }
}

TEST_CASE("real recordings: Kineto alone, and Chakra's linked JSON, give the same work") {
  if (!shared_dir()) return;
  const Scratch scratch;
  const auto work_of = [&](const std::string& files) {
    const Json stats = json_from("etforge stats " + folder_of(files), scratch);
    return stats["matmul_flops"].dump() + stats["collectives"].dump();
  };
  CHECK(work_of("public/megatron-tp8/device.*") == work_of("public/megatron-tp8"));
  CHECK(work_of("recorded/pipeline-4/device.*") == work_of("recorded/pipeline-4"));
  CHECK(work_of("recorded/fsdp-4/host.*") == work_of("recorded/fsdp-4"));
  CHECK(work_of("recorded/ddp-2/reference/linked.*") == work_of("recorded/ddp-2"));
  CHECK(work_of("public/dlrm-8-linked") == work_of("public/dlrm-8"));
}

TEST_CASE("real recordings: linking and then converting gives the same files") {
  if (!shared_dir()) return;
  for (const auto& [name, last] : {std::pair("public/dlrm-8", 7),
                                   {"recorded/pipeline-4", 3},
                                   {"public/resnet-ddp-crossrun", 0}}) {
    const Scratch scratch;
    const Outcome outcome = run(fmt::format(R"(set -e; d={}; mkdir linked
        for r in $(seq 0 {}); do chakra_trace_link --rank $r --chakra-host-trace $d/host.$r.json.gz --chakra-device-trace $d/device.$r.json.gz --output-file linked/$r.json; done
        etforge convert linked --target chakra -o a --threads 1; etforge convert $d --target chakra -o b; diff -r -x manifest.json a b
        chakra_converter PyTorch --input linked/0.json --output one.et
        etforge convert $d/host.0.json.gz $d/device.0.json.gz --target chakra -o c; cmp one.et c/workload.0.et)",
                                            folder_of(name), last),
                                scratch);
    INFO(name << outcome.err);
    CHECK(outcome.status == 0);
  }
}

TEST_CASE("real recordings: a converted folder reads back as its source") {
  if (!shared_dir()) return;
  const Scratch scratch;
  const std::string folder = folder_of("recorded/pipeline-4");
  const Outcome outcome = run("set -e; etforge convert " + folder +
                                  R"( -o a; etforge generate a -o b; diff -r -x manifest.json a b
      etforge export a -o a.json; etforge generate a.json -o c; diff -r -x manifest.json a c)",
                              scratch);
  INFO(outcome.out << outcome.err);
  CHECK(outcome.status == 0);
  CHECK(json_from("etforge simulate a", scratch)["step_time_ns"].text() ==
        json_from("etforge simulate " + folder, scratch)["step_time_ns"].text());
}

TEST_CASE("real recordings: ASTRA-sim finishes every rank") {
  if (!shared_dir() || !astra_sim()) return;
  for (const char* name : {"public/megatron-tp8", "public/dlrm-8", "recorded/pipeline-4",
                           "public/resnet-ddp-crossrun", "public/ddp-2-host-only"}) {
    const Scratch scratch;
    const Outcome outcome =
        run("etforge convert " + folder_of(name) + " -o out && out/run_astra_sim.sh", scratch);
    INFO(name << outcome.err);
    CHECK(outcome.status == 0);
  }
}

}  // namespace etforge::test
