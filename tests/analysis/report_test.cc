#include "etforge/analysis/report/report.h"

#include <algorithm>
#include <numeric>

#include "etforge/analysis/breakdown.h"
#include "etforge/analysis/fabric_use.h"
#include "etforge/analysis/report/memory_curve.h"
#include "etforge/analysis/report/shown_ranks.h"
#include "etforge/analysis/report/tracks.h"
#include "etforge/analysis/report/traffic_map.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/models.h"
#include "support/sets.h"

namespace etforge::test {
namespace {

Simulation simulation_of(Input input, EngineKind engine = EngineKind::kBuiltin) {
  const Platform platform = input.platform();
  Simulation simulation = simulate(std::move(input.set), platform, {.engine = engine});
  INFO(rendered(simulation.findings));
  REQUIRE_FALSE(has_errors(simulation.findings));
  return simulation;
}

std::vector<double> cells_of(const std::string& program, Rank ranks) {
  const TraceSet set = evaluate(program, {.num_npus = ranks}).set;
  return traffic_maps(set, {{ranks, ranks}}).at(0).layers.at(0).bytes;
}

Nanoseconds busy_time(const RankTracks::Track& track) {
  Nanoseconds busy = 0;
  for (const RankTracks::Lane& lane : track.lanes) {
    Nanoseconds free_from = 0;
    for (const RankTracks::Slice& slice : lane) {
      REQUIRE(slice.start >= free_from);
      free_from = slice.end;
      busy += slice.busy;
    }
  }
  return busy;
}

}  // namespace

TEST_CASE("the traffic map has each operation's bytes between the right ranks") {
  using Cells = std::vector<double>;
  CHECK(cells_of("all_reduce(30)", 3) == Cells{0, 20, 20, 20, 0, 20, 20, 20, 0});
  for (const std::string kind : {"all_gather", "reduce_scatter", "all_to_all"})
    CHECK(cells_of(kind + "(30)", 3) == Cells{0, 10, 10, 10, 0, 10, 10, 10, 0});
  CHECK(cells_of("broadcast(30, root = 1)", 3) == Cells{0, 0, 0, 30, 0, 30, 0, 0, 0});
  CHECK(cells_of("scatter(30, root = 1)", 3) == Cells{0, 0, 0, 10, 0, 10, 0, 0, 0});
  CHECK(cells_of("reduce(30, root = 2)", 3) == Cells{0, 0, 30, 0, 0, 30, 0, 0, 0});
  CHECK(cells_of("gather(30, root = 2)", 3) == Cells{0, 0, 10, 0, 0, 10, 0, 0, 0});
  CHECK(cells_of("all_to_all(sizes = fn(a, b) { 10 * a + b + 1 })", 3) ==
        Cells{0, 2, 3, 11, 0, 13, 21, 22, 0});
  CHECK(cells_of("all_gather(30, over = group([2, 0]))", 3) == Cells{0, 0, 15, 0, 0, 0, 15, 0, 0});
  CHECK(cells_of("send(7, to = world.next)\nrecv(7, from = world.prev)", 3) ==
        Cells{0, 7, 0, 0, 0, 7, 7, 0, 0});
}

TEST_CASE("the traffic map sums to what stats counts, in cells of any size") {
  constexpr Rank kRanks = 96;
  const TraceSet set =
      Input::load("mixtral-8x7b", options_for(kRanks, "layers=3 tp=2 ep=4 pp=3 zero=1")).set;
  const Stats stats = measure(set);
  auto expected = static_cast<double>(stats.sends.bytes);
  for (const auto& [key, traffic] : stats.collectives) {
    const auto [kind, members] = key;
    expected += static_cast<double>(traffic.bytes) * (members - 1) / members *
                (kind == CollectiveKind::kAllReduce ? 2 : 1);
  }
  const std::vector<TrafficMap> maps = traffic_maps(set, {{kRanks, kRanks}, {kRanks, 2}, {5, 5}});
  REQUIRE(maps[1].ranks_per_cell == 64);
  double total = 0;
  for (std::size_t layer = 0; layer < maps[0].layers.size(); ++layer) {
    const std::vector<double>& exact = maps[0].layers[layer].bytes;
    total = std::accumulate(exact.begin(), exact.end(), total);
    std::vector<double> coarse(4);
    for (Rank from = 0; from < kRanks; ++from) {
      for (Rank to = 0; to < kRanks; ++to) {
        coarse[from / 64 * 2 + to / 64] += exact[from * kRanks + to];
        if (from < 5 && to < 5)
          CHECK(maps[2].layers[layer].bytes[from * 5 + to] == exact[from * kRanks + to]);
      }
    }
    for (std::size_t cell = 0; cell < coarse.size(); ++cell)
      CHECK(maps[1].layers[layer].bytes.at(cell) == Approx(coarse[cell]).epsilon(1e-12));
  }
  CHECK(total == Approx(expected).epsilon(1e-12));
}

TEST_CASE("each tier's load is where its transfers are in time, and adds up to its bytes") {
  InputOptions options = options_for(
      64, "system.fabric=fat-tree system.fabric.npus_per_switch=16 system.network.1.ramp=0us");
  const Simulation run = simulation_of(
      evaluate("compute(time = 10 ms); all_to_all(512 MiB); compute(time = 10 ms)", options));
  const Nanoseconds time = run.end_of(0);
  const FabricUse use(run, time);
  REQUIRE(use.tiers.size() == 2);
  for (std::size_t tier = 0; tier < use.tiers.size(); ++tier) {
    const auto [interval, bytes] = run.tier_loads[tier].sampled_until(time);
    CHECK(std::reduce(bytes.begin(), bytes.end()) == Approx(use.tiers[tier].bytes));
    const double rate = use.tiers[tier].bytes / static_cast<double>(time - 20'000'000);
    CHECK(bytes[9'000'000 / interval] == 0);
    CHECK(bytes[time / 2 / interval] == Approx(rate * static_cast<double>(interval)).epsilon(0.01));
    CHECK(bytes.back() < 1);
  }
}

TEST_CASE("the traffic map puts the least busy of many axes together") {
  const TraceSet set =
      evaluate("for i in 1..11 { all_reduce(2 * i, over = world.named(\"a{i}\")) }",
               {.num_npus = 2})
          .set;
  const TrafficMap map = traffic_maps(set, {{2, 2}}).at(0);
  REQUIRE(map.layers.size() == 8);
  CHECK(map.layers.front().axis == "a10");
  CHECK(map.layers.back().axis == "other axes");
  CHECK(map.layers.back().bytes[1] == 2 + 4 + 6);
}

TEST_CASE("the memory curve keeps the peak of stats, however few its points") {
  const std::string settings = "layers=4 tp=2 pp=2 zero=1";
  const MemoryPeak peak = stats_of("gpt2", 8, settings).memory;
  for (const EngineKind engine : {EngineKind::kBuiltin, EngineKind::kAstraModel}) {
    const Simulation simulation =
        simulation_of(Input::load("gpt2", options_for(8, settings)), engine);
    for (const std::uint32_t intervals : {1, 7, 600}) {
      const std::vector<MemoryPoint> curve = memory_curve(simulation, peak.rank, intervals);
      CHECK(curve.size() <= 2 * intervals + 1);
      CHECK(std::ranges::is_sorted(curve, {}, &MemoryPoint::time));
      CHECK((std::ranges::max(curve, {}, &MemoryPoint::total).by_kind == peak.by_kind));
    }
  }
}

TEST_CASE("under GPipe, memory peaks where the forward passes end") {
  for (const EngineKind engine : {EngineKind::kBuiltin, EngineKind::kAstraModel}) {
    const Simulation simulation =
        simulation_of(Input::load("gpt2", options_for(4, "tp=2 pp=2 schedule=gpipe")), engine);
    const Graph& graph = simulation.set->graph(0);
    Nanoseconds forward_end = 0;
    for (NodeIndex index = 0; index < graph.size(); ++index) {
      const Node& node = graph.nodes[index];
      if (node.has_work() && Annotations::decode(graph.extras(node)).pass == Pass::kForward)
        forward_end = simulation.times[0][index].end;
    }
    const Nanoseconds fullest =
        std::ranges::max(memory_curve(simulation, 0, 600), {}, &MemoryPoint::total).time;
    CHECK(fullest > forward_end * 9 / 10);
    CHECK(fullest < simulation.end_of(0) * 2 / 3);
  }
}

TEST_CASE("merging slices keeps to the budget, and loses no node and no time") {
  const Simulation simulation = simulation_of(Input::load("gpt2", options_for(8, "tp=2 pp=2")));
  const RankTracks exact = tracks_of(simulation, 0, kDefaultMaxSlices);
  CHECK(exact.slices() == simulation.set->graph(0).size());
  CHECK(busy_time(exact.tracks.at(0)) == split_rank_time(simulation, 0).compute);
  for (const std::uint64_t budget : {20, 300}) {
    const RankTracks merged = tracks_of(simulation, 0, budget);
    CHECK(merged.slices() <= budget);
    CHECK(merged.slices() > budget / 3);
    CHECK(merged.nodes() == exact.slices());
    for (std::size_t i = 0; i < exact.tracks.size(); ++i)
      CHECK(busy_time(merged.tracks.at(i)) == busy_time(exact.tracks[i]));
  }
}

TEST_CASE("a rank has a bounded number of tracks and lanes") {
  const Simulation simulation = simulation_of(evaluate(R"(
    for i in 0..30 { async "s{i}" { load(1 MiB) } }
    for i in 0..30 { async { store(1 GiB) } })",
                                                       {.num_npus = 1}));
  const RankTracks tracks = tracks_of(simulation, 0, kDefaultMaxSlices);
  REQUIRE(tracks.tracks.size() == 12);
  CHECK(tracks.tracks.front().lanes.size() == 4);
  CHECK(tracks.tracks.back().name == "other streams");
  CHECK(tracks.nodes() == 60);
}

TEST_CASE("the ranks shown are the wanted ones, and others spread over the job") {
  const Simulation simulation =
      simulation_of(evaluate("compute(\"c\", time = (rank // 2 + 1) * 1 us)", {.num_npus = 16}));
  CHECK(representative_ranks(simulation, {}, 32) == std::vector<Rank>{0, 2, 4, 6, 8, 10, 12, 14});
  CHECK(representative_ranks(simulation, std::vector<Rank>{5}, 4) ==
        std::vector<Rank>{0, 5, 8, 14});
}

TEST_CASE("pipeline stages are found in a workload and in its files") {
  const Scratch scratch;
  const Input input = Input::load("gpt2", options_for(16, "layers=8 tp=2 pp=4 vp=2"));
  generate(input, scratch / "out");
  const std::vector<Rank> ranks = {0, 5, 11, 15};
  const std::vector<std::optional<Rank>> expected = {0, 1, 2, 3};
  CHECK(pipeline_stages(input.set, ranks) == expected);
  CHECK(pipeline_stages(*simulation_of(Input::load(scratch / "out", {})).set, ranks) == expected);
  CHECK_FALSE(pipeline_stages(Input::load("gpt2", options_for(16, "")).set, ranks).at(0));
}

TEST_CASE("a page is small for 131,072 NPUs, and the same on any number of threads") {
  const Scratch scratch;
  const std::string command =
      "etforge report llama-3.1-405b --num_npus 131072 --set tp=8 --set pp=16 --set zero=1 ";
  REQUIRE(run(command + "-o a.html && " + command + "-o b.html --threads 1", scratch).status == 0);
  CHECK(slurp(scratch / "a.html").size() < 2'000'000);
  CHECK((slurp(scratch / "a.html") == slurp(scratch / "b.html")));
}

}  // namespace etforge::test
