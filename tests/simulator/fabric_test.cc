// Fabrics against another simulator's times, published results and closed forms.
#include <algorithm>
#include <numeric>
#include <random>
#include <regex>
#include <sstream>

#include <fmt/format.h>

#include "etforge/analysis/breakdown.h"
#include "etforge/analysis/fabric_outline.h"
#include "etforge/analysis/fabric_use.h"
#include "etforge/cost/fabric/router.h"
#include "etforge/simulator/network/link_sharing.h"
#include "etforge/system/fabric/builders.h"
#include "etforge/system/system_file.h"
#include "etforge/system/system_shape.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/models.h"
#include "support/random_program.h"
#include "support/sets.h"
#include "support/table_file.h"

namespace etforge::test {
namespace {

// NICs of 50 bytes a nanosecond, in machines of 8, and nothing is lost to latency or protocols.
constexpr std::string_view kLossless =
    "system.network.0.efficiency=1 system.network.1.efficiency=1 system.network.0.ramp=0us "
    "system.network.1.ramp=0us "
    "system.network.0.latency=0us system.network.1.latency=0us "
    "system.device.communication_launch_time=0us system.fabric.latency=0us ";

// Writes "ports=8" as a key of the fabric.
std::string fabric_settings(const std::string& name, const std::string& keys) {
  std::string settings = "system.fabric=" + name + " ";
  std::istringstream words(keys);
  for (std::string word; words >> word;)
    settings += (word.starts_with("system.") ? "" : "system.fabric.") + word + " ";
  return settings;
}

Simulation run_on_fabric(Input input, bool fold = true) {
  const Platform platform = input.platform();
  Simulation simulation = simulate(std::move(input.set), platform, {.folding = {.fold = fold}});
  INFO(rendered(simulation.findings));
  REQUIRE(!has_errors(simulation.findings));
  return simulation;
}

double length_of(const Simulation& simulation) {
  return static_cast<double>(std::ranges::max(simulation.ends_by_rank()));
}

Simulation run_lossless(const std::string& program, Rank num_npus, const std::string& fabric,
                        const std::string& keys) {
  return run_on_fabric(evaluate(
      program, options_for(num_npus, fabric_settings(fabric, keys) + std::string(kLossless))));
}

double lossless_milliseconds(const std::string& program, Rank num_npus, const std::string& fabric,
                             const std::string& keys = {}) {
  return length_of(run_lossless(program, num_npus, fabric, keys)) / 1e6;
}

// Each rank sends 1 GB, which takes its NIC 20 ms.
std::string shift_by(int ranks) {
  return fmt::format(
      "async {{ send(1 GB, to = world.shift({0})) }}\nrecv(1 GB, from = world.shift(-{0}))", ranks);
}

System system_with_fabric(Rank num_npus, const std::string& name, const std::string& keys = {}) {
  System system = find_bundled_system("dgx-h100").value();
  for (const auto& [key, value] : options_for(num_npus, fabric_settings(name, keys)).settings)
    system.set(key.substr(7), value);
  settle_shape(system, num_npus, {});
  return system;
}

struct Shares {
  double mean = 0;
  double slowest = 1;
};

// Of the line rate, while all flows of a random permutation run.
Shares shares_of_permutation(const System& system, std::uint32_t flows, std::uint64_t seed) {
  const Fabric fabric = build_fabric(system);
  Router router(fabric, *system.fabric, seed);
  std::vector<Vertex> order(fabric.npus);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937_64(seed));
  LinkSharing sharing;
  for (std::size_t i = 0; i < order.size() * flows; ++i) {
    const Router::Sender sender{order[i / flows], 1};
    router.add({&sender, 1}, order[(i / flows + 1) % order.size()], i % flows);
    LinkSharing::Demand demand{1e6};
    for (const ChannelLoad& load : router.take_loads())
      demand.links.push_back({load.channel, 1, load.amount});
    sharing.start(demand, 0);
  }
  sharing.next_end(0);
  Shares shares;
  for (LinkSharing::FlowId id = 0; id < order.size() * flows; ++id) {
    shares.mean += sharing.speed_of(id) / fabric.npus;
    shares.slowest = std::min(shares.slowest, sharing.speed_of(id) * flows);
  }
  return shares;
}

}  // namespace

TEST_CASE("fabric: every flow of the max-min cases ends as in SimGrid") {
  const auto shared = shared_dir();
  if (!shared) return;
  const std::filesystem::path cases = *shared / "fabric/cases";
  const std::vector<Row> index = read_table((cases / "index.tsv").string());
  CHECK(index.size() == 14);
  for (const Row& each : index) {
    const std::filesystem::path folder = cases / each.at("case");
    INFO(folder);
    const Scratch scratch;
    REQUIRE(
        run(fmt::format("etforge simulate '{0}/w.workload' --system '{1}/ideal.yml' --fabric "
                        "'{0}/topology.txt' --flows f.csv --strict && tr , '\\t' < f.csv > f.tsv",
                        folder.string(), cases.string()),
            scratch)
            .status == 0);
    std::map<std::pair<std::string, std::string>, double> finishes;
    for (const Row& row : read_table(scratch / "f.tsv"))
      finishes[{row.at("src"), row.at("dst")}] = std::stod(row.at("finish_ns"));
    CHECK(finishes.size() == std::stoull(each.at("flows")));
    for (const Row& row : read_table((folder / "expected.tsv").string())) {
      if (row.at("src") != "all")
        REQUIRE(finishes.at({row.at("src"), row.at("dst")}) ==
                Approx(std::stod(row.at("finish_ns"))).epsilon(1e-5));
    }
  }
}

TEST_CASE("fabric: a gather or a scatter loads only the ways to and from its root") {
  const auto time_of = [](const std::string& call, const std::string& more) {
    const Scratch scratch;
    scratch.write("w.workload", call);
    const Outcome outcome =
        run("etforge simulate w.workload --num_npus 256 --fabric fat-tree --set "
            "system.fabric.oversubscription=4 --json " +
                more,
            scratch);
    return Json::parse(outcome.out, call)["step_time_ns"].as_double().value();
  };
  for (const char* call : {"gather(1 GiB)", "scatter(1 GiB, root = 77)"})
    CHECK(time_of(call, "") == Approx(time_of(call, "--expand direct")).epsilon(0.02));
}

TEST_CASE("fabric: the bundled ones have their published switches and bisections") {
  using Kinds = std::vector<std::pair<std::string, std::uint64_t>>;
  const auto outline = [](Rank num_npus, const std::string& name, const std::string& keys = {}) {
    return FabricOutline(build_fabric(system_with_fabric(num_npus, name, keys)));
  };
  CHECK(outline(1024, "superpod").switches == Kinds{{"leaf", 32}, {"spine", 16}});
  CHECK(outline(4096, "superpod").switches == Kinds{{"leaf", 128}, {"spine", 128}, {"core", 64}});
  CHECK(outline(4096, "superpod").bisection == Approx(2048 * 50));
  CHECK(outline(16'384, "deepseek-planes").switches == Kinds{{"leaf", 512}, {"spine", 256}});
  CHECK(outline(8, "meta-24k").bisection == Approx(12'288 * 50.0 / 7));
  CHECK(outline(2048, "alibaba-hpn").bisection == Approx(16 * 60 * 50));
  CHECK(outline(2 * 15'360, "alibaba-hpn").bisection == Approx(15 * 16 * 60 * 50.0 / 15));
  CHECK(outline(8, "frontier").bisection == Approx(37 * 37 * 4 * 25));
  CHECK(outline(4096, "tpu-v4-torus").bisection == Approx(2 * 16 * 16 * 50));
  CHECK(outline(1024, "fat-tree", "ports=16").switches ==
        Kinds{{"leaf", 128}, {"spine", 128}, {"core", 64}});
}

TEST_CASE("fabric: ECMP gives a random permutation its known shares of the line rate") {
  struct Known {
    Rank npus;
    std::string keys;
    std::uint32_t flows;
    double mean;
    double slowest_over;  // The slowest flow is between 1 / this and 1.5 / this of its ideal rate.
  };
  for (const auto& [npus, keys, flows, mean, slowest_over] : {Known{2048, "ports=64", 1, 0.51, 7.5},
                                                              {2048, "ports=64", 4, 0.81, 4},
                                                              {2048, "ports=64", 16, 0.96, 2.4},
                                                              {1024, "ports=16", 1, 0.43, 7.5},
                                                              {27'648, "ports=48", 1, 0.40, 9.5}}) {
    INFO(npus << " NPUs, " << flows << " flows");
    const Shares shares = shares_of_permutation(
        system_with_fabric(npus, "fat-tree", "routing=ecmp " + keys), flows, 1);
    CHECK(shares.mean == Approx(mean).margin(0.03));
    CHECK(shares.slowest * slowest_over == Approx(1.25).margin(0.26));
  }
}

TEST_CASE("fabric: twisting a torus speeds an all-to-all up by the known ratios") {
  for (const auto& [dims, npus, ratio] : {std::tuple("4x4x8", 128, 1.75), {"4x8x8", 256, 1.39}}) {
    const auto time_with = [&, side = dims, count = npus](const char* twisted) {
      return lossless_milliseconds("all_to_all(1 GB)", count, "tpu-v4-torus",
                                   fmt::format("dims={} twisted={}", side, twisted));
    };
    CHECK(time_with("false") / time_with("true") == Approx(ratio).epsilon(0.02));
  }
}

TEST_CASE(
    "fabric: oversubscription, rails, planes and sites slow just the traffic that crosses them") {
  CHECK(lossless_milliseconds(shift_by(32), 256, "fat-tree") == Approx(20));
  CHECK(lossless_milliseconds(shift_by(32), 256, "fat-tree", "oversubscription=4:1") == Approx(80));
  // A quarter of each leaf's NPUs send to the next leaf.
  CHECK(lossless_milliseconds(shift_by(8), 256, "fat-tree", "oversubscription=4") == Approx(20));
  CHECK(lossless_milliseconds(shift_by(16), 256, "fat-tree", "ports=8 pod_oversubscription=3") ==
        Approx(60));
  CHECK(lossless_milliseconds(shift_by(32), 256, "fat-tree", "planes=2") == Approx(20));
  CHECK(lossless_milliseconds(shift_by(32), 512, "rail-optimised", "oversubscription=8") ==
        Approx(20));
  CHECK(lossless_milliseconds(shift_by(33), 256, "rail-optimised", "oversubscription=8") ==
        Approx(20));
  CHECK(lossless_milliseconds(shift_by(33), 256, "rail-optimised",
                              "oversubscription=8 pxn=false") == Approx(160));
  // Each site sends the other the whole buffer twice on a ring, and once on two trees.
  const double between_sites =
      lossless_milliseconds("all_reduce(10 GB)", 512, "fat-tree", "sites=2 site_bandwidth=100Gb/s");
  CHECK(between_sites >= 800);
  CHECK(between_sites <= 1600);
  CHECK(lossless_milliseconds("all_gather(8 GB)", 512, "fat-tree",
                              "sites=2 site_bandwidth=100Gb/s") == Approx(640).epsilon(0.01));
}

TEST_CASE("fabric: a torus's NPUs forward, and a dragonfly needs its detours") {
  CHECK(lossless_milliseconds(shift_by(7), 16, "torus", "dims=16") == Approx(7 * 20));
  CHECK(lossless_milliseconds(shift_by(8), 16, "torus", "dims=16") == Approx(8 * 20 / 2));
  // All six links of each NPU carry a part.
  CHECK(lossless_milliseconds("all_gather(6 GB)", 64, "torus", "dims=4x4x4") ==
        Approx(20).epsilon(0.01));
  // Each of 9 groups sends only to the next, over one link or over all 8 and then a second.
  const std::string shape =
      "npus_per_switch=8 switches_per_group=1 global_links=1 flows=256 routing=";
  CHECK(lossless_milliseconds(shift_by(8), 72, "dragonfly", shape + "spray") == Approx(8 * 20));
  CHECK(lossless_milliseconds(shift_by(8), 72, "dragonfly", shape + "valiant") ==
        Approx(8 * 20 * 2.0 / 9).epsilon(0.15));
}

TEST_CASE("fabric: failed and slow links, also in the middle of a transfer") {
  // Two leaves with 8 NPUs each, and 8 spines.
  const auto with_links = [](const std::string& where, const std::string& state) {
    InputOptions options =
        options_for(16, fabric_settings("fat-tree", "npus_per_switch=8 ports=2 levels=2") +
                            std::string(kLossless));
    options.settings.emplace_back("system.fabric.links." + where, state);
    return run_on_fabric(evaluate(shift_by(8), options));
  };
  CHECK(length_of(with_links("leaf0-spine3", "failed")) == Approx(20e6 * 8 / 7));
  CHECK(length_of(with_links("npu2", "25%")) == Approx(80e6));
  CHECK(length_of(with_links("spine3", "failed at 1 s")) == Approx(20e6));
  const Simulation halfway = with_links("spine3", "failed at 10 ms");
  CHECK(length_of(halfway) == Approx(10e6 + 10e6 * 8 / 7));
  const FabricUse use(halfway, 1);
  CHECK(use.tiers.at(0).bytes == Approx(2 * 16e9));
  CHECK(use.tiers.at(1).bytes == Approx(2 * 16e9));
}

TEST_CASE("fabric: a placement decides which links a job crosses") {
  const std::string keys = "oversubscription=4 npus=1024 system.placement=";
  const auto time_with = [&](const std::string& placement) {
    return lossless_milliseconds(shift_by(8), 64, "fat-tree", keys + placement);
  };
  CHECK(time_with("packed") == Approx(20));
  // The machines alternate between two leaves.
  CHECK(time_with("0-7,32-39,8-15,40-47,16-23,48-55,24-31,56-63") == Approx(80));
  CHECK(lossless_milliseconds(shift_by(8), 1024, "fat-tree", keys + "random") == Approx(80));
}

TEST_CASE("fabric: the critical path knows what sharing cost it") {
  const Simulation shared = run_lossless(shift_by(32), 256, "fat-tree", "oversubscription=4");
  CHECK(static_cast<double>(break_down(shared, system_with_fabric(256, "fat-tree")).sharing) ==
        Approx(60e6));
  const Simulation alone = run_lossless(shift_by(32), 256, "fat-tree", "");
  CHECK(break_down(alone, system_with_fabric(256, "fat-tree")).sharing == 0);
}

TEST_CASE("fabric: a full tree with spraying is like the system without a fabric") {
  for (const auto& [model, settings] :
       {std::pair("llama-3.1-70b", "layers=8 tp=8 pp=4 sp=true zero=1 seq=8192 "),
        {"llama-3.1-8b", "layers=4 zero=3 "},
        {"llama-3.1-8b", "layers=4 tp=2 "},
        {"mixtral-8x7b", "layers=2 experts=32 ep=32 cuda_graphs=on "}}) {
    const double plain = length_of(run_on_fabric(Input::load(model, options_for(512, settings))));
    for (const char* fabric : {"fat-tree", "superpod", "deepseek-planes"}) {
      INFO(model << " " << settings << " on " << fabric);
      CHECK(length_of(run_on_fabric(
                Input::load(model, options_for(512, settings + fabric_settings(fabric, ""))))) ==
            Approx(plain).epsilon(0.03));
    }
  }
}

TEST_CASE("fabric: folding changes no time and no link's load") {
  const std::vector<std::string> fabrics = {
      fabric_settings("fat-tree", "npus=64 npus_per_switch=4 oversubscription=3"),
      fabric_settings("fat-tree", "npus=96 ports=4 rails=2 planes=2 pod_oversubscription=2"),
      fabric_settings("fat-tree", "npus=64 ports=8 links.leaf1-spine0=failed links.npu3=50%"),
      fabric_settings("fat-tree", "npus=128 ports=8 oversubscription=4 system.placement=random"),
      fabric_settings(
          "dragonfly",
          "npus=64 npus_per_switch=4 switches_per_group=2 global_links=1 routing=spray"),
      fabric_settings("torus", ""),
      fabric_settings("torus", "routing=spray")};
  std::uint64_t folded = 0;
  const auto check = [&](const std::function<Input(const InputOptions&)>& load,
                         InputOptions options) {
    options.shape.takes_any_count = true;
    const Simulation quick = run_on_fabric(load(options));
    const Simulation plain = run_on_fabric(load(options), false);
    REQUIRE(quick.ends_by_rank() == plain.ends_by_rank());
    for (std::size_t arc = 0; arc < plain.arc_bytes.size(); ++arc)
      REQUIRE(quick.arc_bytes[arc] == Approx(plain.arc_bytes[arc]).margin(0.01));
    folded += quick.matching->classes() < plain.matching->classes() ? 1 : 0;
  };
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    const std::string program =
        std::regex_replace(random_program(seed).text, std::regex(R"(dims\[-?\d\])"), "b");
    INFO("seed " << seed << " on " << fabrics[seed % fabrics.size()] << "\n" << program);
    InputOptions options = options_for(1, fabrics[seed % fabrics.size()]);
    options.num_npus.reset();
    check([&](const InputOptions& each) { return evaluate(program, each); }, options);
  }
  for (const std::string& fabric : fabrics) {
    for (const char* layout :
         {"tp=2 pp=2 zero=1 ep=4", "tp=8 pp=4 zero=3", "cp=2 ep=8 dispatcher=deepep"}) {
      INFO(layout << " on " << fabric);
      check([](const InputOptions& each) { return Input::load("mixtral-8x7b", each); },
            options_for(64, fabric + "layers=4 " + layout));
    }
  }
  CHECK(folded > 30);
}

TEST_CASE("without a fabric, a flow that is held back elsewhere gives up its share") {
  const Simulation simulation = run_on_fabric(
      evaluate(R"(
    if rank == 0 { wait([async { recv(100 MB, from = r) } for r in 1..5]) }
    if rank in 1..5 { async { send(100 MB, to = 0) } }
    if rank == 1 { send(300 MB, to = 5) }
    if rank == 5 { recv(300 MB, from = 1) })",
               options_for(6, "system.network.0.bandwidth=10GB/s system.network.0.efficiency=1")));
  CHECK(length_of(simulation) == Approx(40e6).epsilon(0.005));
}

TEST_CASE("without a fabric, messages that start together get up to speed together") {
  const auto time_with = [](const std::string& settings) {
    return length_of(
        run_on_fabric(Input::load("incast", options_for(512, "size=1MiB " + settings))));
  };
  CHECK(time_with("") == Approx(time_with("system.network.1.ramp=0us")).epsilon(0.005));
}

}  // namespace etforge::test
