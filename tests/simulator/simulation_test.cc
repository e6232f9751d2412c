// The engines against closed forms, recorded runs of ASTRA-sim, and the real program.
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <sstream>

#include <fmt/format.h>

#include "etforge/analysis/breakdown.h"
#include "etforge/analysis/timeline.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/models.h"
#include "support/random_program.h"
#include "support/sets.h"
#include "support/table_file.h"

namespace etforge::test {
namespace {

using Finishes = std::vector<Nanoseconds>;

Simulation run_input(Input input, EngineKind engine, bool fold = true) {
  SimulationOptions options{.engine = engine,
                            .is_ready_for_astra = input.has_stored_astra_config(),
                            .folding = {.fold = fold}};
  if (engine == EngineKind::kAstraSim) options.astra.program.path = *astra_sim();
  const Platform platform = input.platform();
  Simulation simulation = simulate(std::move(input.set), platform, options);
  INFO(rendered(simulation.findings));
  REQUIRE(!has_errors(simulation.findings));
  return simulation;
}

Finishes finishes_of(const Simulation& simulation) {
  Finishes finishes;
  for (const ClassIndex rank_class : simulation.matching->folding().class_of)
    finishes.push_back(simulation.end_of(rank_class));
  return finishes;
}

double worst_error(const Finishes& ours, const Finishes& theirs) {
  REQUIRE(ours.size() == theirs.size());
  double worst = 0;
  for (std::size_t rank = 0; rank < ours.size(); ++rank)
    worst = std::max(
        worst, std::abs(static_cast<double>(ours[rank]) / static_cast<double>(theirs[rank]) - 1));
  return worst;
}

// Links of 100 and 10 bytes a nanosecond, and a device of 1,000 FLOPs, that lose nothing.
constexpr std::string_view kIdealSystem = R"(
device: {peak_flops: 1 TFLOP/s, memory: 1 TB, memory_bandwidth: 1000 GB/s, efficiency: {matmul: 1, memory: 1}, units: 1, matmul_ramp: 0,
         launch_time: 0 us, communication_launch_time: 0 us, communication_share: 0}
network:
  - {topology: switch, size: 4, bandwidth: 100 GB/s, latency: 0 us, efficiency: 1, ramp: 0 us}
  - {topology: switch, size: auto, bandwidth: 10 GB/s, latency: 0 us, efficiency: 1, ramp: 0 us}
)";

Breakdown on_ideal_system(const std::string& program, Rank num_npus,
                          const std::string& settings = {}) {
  const Scratch scratch;
  InputOptions options = options_for(num_npus, settings);
  options.system = scratch.write("ideal.yml", kIdealSystem);
  Input input = evaluate(program, options);
  const System system = input.platform().system;
  return break_down(run_input(std::move(input), EngineKind::kBuiltin), system);
}

double milliseconds(const std::string& program, Rank num_npus, const std::string& settings = {}) {
  return static_cast<double>(on_ideal_system(program, num_npus, settings).time) / 1e6;
}

}  // namespace

TEST_CASE("builtin: collectives and messages take the times of their formulas") {
  CHECK(milliseconds("all_reduce(400 MB)", 4) == Approx(4 * 6.5 / 4));
  CHECK(milliseconds("all_gather(400 MB)", 4) == Approx(4 * 3.5 / 4));
  CHECK(milliseconds("all_to_all(400 MB)", 4) == Approx(4 * 3.5 / 4));
  CHECK(milliseconds("broadcast(400 MB)", 4) == Approx(4));
  // Four members of a node leave it by four links, and a lone one by one.
  CHECK(milliseconds("reduce_scatter(400 MB)", 16) == Approx(40 * 15.5 / 16 / 4));
  CHECK(milliseconds("reduce_scatter(400 MB, over = dims[1])", 16) == Approx(40 * 3.5 / 4));
  CHECK(milliseconds("all_to_all(400 MB)", 16) == Approx(40 * 12.5 / 16));
  CHECK(milliseconds("all_reduce(400 MB)", 4, "system.network.0.reduction_efficiency=1") ==
        Approx(4 * 5.0 / 4));
  CHECK(milliseconds("all_reduce(400 MB)", 4,
                     "system.network.0.reduction_efficiency=1 system.network.0.bandwidth=10GB/s") ==
        Approx(40 * 5.0 / 4));
  // One peer is two hops away, and the two links carry the hops between them.
  CHECK(milliseconds("all_to_all(400 MB)", 4, "system.network.0.topology=ring") ==
        Approx(4 * 3.5 / 4 * 4 / 3 / 2));
  const auto uneven = [](const std::string& peer) {
    return milliseconds(
        "all_to_all(sizes = fn(i, j) { if j == " + peer + " { 100 MB } else { 0 } })", 8);
  };
  CHECK(uneven("(i + 4) % 8") == Approx(10));
  CHECK(uneven("i // 4 * 4") == Approx(3));
  CHECK(uneven("i") == Approx(0).margin(1e-5));
  CHECK(milliseconds("all_gather(400 MB)", 4, "system.network.0.topology=ring") ==
        Approx(4 * 3.5 / 4 / 2));
  CHECK(milliseconds("all_gather(400 MB)", 4, "system.network.0.topology=fully_connected") ==
        Approx(4 * 3.5 / 4 / 3));
  CHECK(milliseconds("all_gather(0)", 16,
                     "system.network.0.latency=1ms system.network.1.latency=10ms") ==
        Approx(12 * 2 + 3 * 20));
  CHECK(
      milliseconds("barrier()", 16, "system.network.0.latency=1ms system.network.1.latency=10ms") ==
      Approx(2 * (3 * 2 + 2 * 20)));
  const std::string message =
      "if rank == 0 { send(100 MB, to = 5) }\nif rank == 5 { recv(100 MB, from = 0) }";
  CHECK(milliseconds(message, 8, "system.network.1.latency=1ms") == Approx(10 + 2));
  CHECK(milliseconds(message, 8, "system.network.1.ramp=10ms") == Approx(10 + 5));
}

TEST_CASE("builtin: a collective on a torus uses the links of all its dimensions") {
  const auto on_torus = [](const std::string& program, const std::string& dims,
                           const std::string& more = {}) {
    const Scratch scratch;
    InputOptions options = options_for(64, more);
    options.num_npus.reset();
    options.shape.dims = Shape::parse(dims);
    const std::string ring =
        "{topology: ring, size: 4, bandwidth: 100 GB/s, latency: 0 us, efficiency: 1, ramp: 0 us}";
    options.system = scratch.write(
        "torus.yml",
        fmt::format(
            "device: {{base: h100, communication_launch_time: 0 us}}\nnetwork: [{0}, {0}, {0}]",
            ring));
    return static_cast<double>(std::ranges::max(
               finishes_of(run_input(evaluate(program, options), EngineKind::kBuiltin)))) /
           1e6;
  };
  // Each member sends its part of the buffer over two links for each dimension.
  CHECK(on_torus("all_gather(600 MB)", "4") == Approx(6 * 3.5 / 4 / 2));
  CHECK(on_torus("all_gather(600 MB)", "4x4") == Approx(6 * 15.5 / 16 / 4));
  CHECK(on_torus("all_gather(600 MB)", "4x4x4") == Approx(6 * 63.5 / 64 / 6));
  CHECK(on_torus("all_reduce(600 MB)", "4x4x4") == Approx(6 * 126.5 / 64 / 6));
  CHECK(on_torus("all_gather(600 MB, over = dims[1] * dims[2])", "4x4x4") ==
        Approx(6 * 15.5 / 16 / 4));
  // Without wrap-around links a dimension is a line, and its ends are far apart.
  const std::string line = "system.network.0.wraps_around=false";
  CHECK(on_torus("all_gather(600 MB)", "4x4", line) == Approx(6 * 15.5 / 16 / 3));
  const std::string message =
      "if rank == 0 { send(1, to = 3) }\nif rank == 3 { recv(1, from = 0) }";
  CHECK(on_torus(message, "4", "system.network.0.latency=1ms") == Approx(1));
  CHECK(on_torus(message, "4", "system.network.0.latency=1ms " + line) == Approx(3));
  // The slow dimension's 16 rings must carry the whole buffer across their cut.
  CHECK(on_torus("broadcast(32 MB)", "4x4x4", "system.network.2.bandwidth=1GB/s") == Approx(1));
}

TEST_CASE("NPUs that share a remote memory share its bandwidth, in both engines") {
  const auto [sharing, sharers] =
      GENERATE(std::pair("1", 1), std::pair("2", 2), std::pair("node", 8), std::pair("all", 16));
  const std::string settings = fmt::format(
      "system.remote_memory.bandwidth=10GB/s system.remote_memory.latency=0us "
      "system.remote_memory.shared_by={}",
      sharing);
  for (const EngineKind engine : {EngineKind::kBuiltin, EngineKind::kAstraModel}) {
    const Finishes finishes =
        finishes_of(run_input(evaluate("store(10 GB)", options_for(16, settings)), engine));
    CHECK(finishes == Finishes(16, sharers * 1'000'000'000LL));
  }
  const std::string uneven =
      "if rank < 3 { store((rank + 1) * 10 GB) }\nall_reduce(0, over = dims[0])";
  CHECK(finishes_of(run_input(evaluate(uneven, options_for(16, settings)), EngineKind::kBuiltin)) ==
        finishes_of(
            run_input(evaluate(uneven, options_for(16, settings)), EngineKind::kBuiltin, false)));
  CHECK(milliseconds(uneven, 4, settings) == Approx(sharers > 2 ? 6000 : 3000));
}

TEST_CASE("astra-model: a message pays for each dimension that it crosses") {
  const auto milliseconds_to = [](int shift) {
    InputOptions options =
        options_for(64,
                    "system.network.0.bandwidth=100GB/s system.network.1.bandwidth=10GB/s "
                    "system.network.2.bandwidth=1GB/s");
    options.shape.dims = Shape::parse("4x4x4");
    const std::string program = fmt::format(
        "if rank == 0 {{ send(100 MB, to = {0}) }}\nif rank == {0} {{ recv(100 MB, from = 0) }}",
        shift);
    return static_cast<double>(
               finishes_of(run_input(evaluate(program, options), EngineKind::kAstraModel))
                   .at(shift)) /
           1e6;
  };
  CHECK(milliseconds_to(1) == Approx(1).epsilon(0.001));
  CHECK(milliseconds_to(5) == Approx(10 + 1).epsilon(0.001));
  CHECK(milliseconds_to(17) == Approx(100 + 1).epsilon(0.001));
  CHECK(milliseconds_to(63) == Approx(100 + 10 + 1).epsilon(0.001));
}

TEST_CASE("builtin: transfers share a link, and overlap where they do not") {
  const std::string inner = "async { broadcast(100 MB, over = dims[0]) }\n";
  CHECK(milliseconds(inner + "broadcast(10 MB, over = dims[1])", 8) == Approx(1));
  CHECK(milliseconds(inner + "broadcast(100 MB, over = dims[0].split(2)[0])", 8) == Approx(2));
  // The short one ends after 2 ms, and the other then has the link to itself.
  CHECK(milliseconds(inner + "broadcast(300 MB, over = dims[0].split(2)[0])", 8) == Approx(4));
  CHECK(milliseconds("if rank > 0 { send(100 MB, to = 0) } else { for r in 1..4 { async { recv(100 "
                     "MB, from = r) } } }",
                     4) == Approx(3));
  CHECK(milliseconds("async { send(100 MB, to = world.next) }\nrecv(100 MB, from = world.prev)",
                     4) == Approx(1));
  CHECK(milliseconds("async { load(64 MB) }\nstore(64 MB)", 1,
                     "system.remote_memory.latency=0us") == Approx(2));
  // Neighbours and opposites have links of their own in a fully connected network; the same pair
  // has not.
  const std::string pairs = "mesh a = 2, b = 2\nasync { broadcast(100 MB, over = a) }\n";
  CHECK(milliseconds(pairs + "broadcast(100 MB, over = b)", 4,
                     "system.network.0.topology=fully_connected") == Approx(1));
  CHECK(milliseconds(pairs + "async { send(100 MB, to = a.next) }\nrecv(100 MB, from = a.prev)", 4,
                     "system.network.0.topology=fully_connected") == Approx(2));
  CHECK(milliseconds("async { compute(time = 2 ms) }\ncompute(time = 3 ms)", 1) == Approx(5));
  // Both run at 1 / 1.25 of their speed until the broadcast ends.
  CHECK(milliseconds(inner + "compute(flops = 2 GFLOP)", 4,
                     "system.device.communication_share=0.25") == Approx(2.25));
  CHECK(milliseconds(inner + "compute(time = 2 ms)", 4, "system.device.communication_share=0.25") ==
        Approx(2));
}

TEST_CASE(
    "builtin: NCCL's eight rings, written as a plan, take the time of the native collective") {
  const std::string rails = R"(
    import "lib/algorithms"
    fn rails(kind, n) {
      let at = fn(r, i) { i % n // 8 * 8 + (i + r) % 8 }
      let moves = fn(move, s) { [move(at(k // n, k), at(k // n, k + 1), k // n * n + (k - s) % n) for k in 0..8 * n] }
      plan(8 * n, [moves(if s < n - 1 { add } else { copy }, s) for s in 0..2 * (n - 1)])
    }
    all_reduce(1 GiB, algorithm = rails))";
  const auto time_of = [](const std::string& program) {
    return static_cast<double>(
        run_input(evaluate(program, {.num_npus = 64}), EngineKind::kBuiltin).end_of(0));
  };
  CHECK(time_of(rails) == Approx(time_of("all_reduce(1 GiB)")).epsilon(0.05));
  CHECK(run_input(evaluate(rails, {.num_npus = 16}), EngineKind::kAstraModel).end_of(0) > 0);
}

TEST_CASE("builtin: the parts of the time are those that the program has") {
  const Breakdown result = on_ideal_system(R"(
    mesh tp = 4
    compute(time = if rank == 3 { 5 ms } else { 2 ms })
    async "late" { broadcast(300 MB, over = tp) }
    compute(time = if rank == 0 { 1 ms } else { 0 ms })
    wait("late")
    if rank == 0 { compute(flops = 4 GFLOP, kind = "matmul") }
  )",
                                           4);
  constexpr Nanoseconds kMs = 1'000'000;
  CHECK(result.last_rank == 0);
  CHECK(std::tuple(result.time, result.compute, result.exposed, result.idle) ==
        std::tuple(12 * kMs, 7 * kMs, 3 * kMs, 2 * kMs));
  CHECK(result.exposed_by_axis == std::map<std::string, Nanoseconds>{{"tp", 3 * kMs}});
  CHECK(result.critical_path == std::map<std::string, Nanoseconds>{{"compute", 5 * kMs},
                                                                   {"broadcast over tp", 3 * kMs},
                                                                   {"matmul", 4 * kMs}});
  CHECK(result.flop_utilisation == Approx(4.0 / 12 / 4));
  const auto& [key, calls] = *result.collectives.begin();
  CHECK(bus_bandwidth(std::get<1>(key), std::get<2>(key), calls) == Approx(100));
}

TEST_CASE("builtin: each schedule has the bubble of its closed form") {
  // A stage is one product, each of whose three passes takes a second.
  const std::string model = R"(
    param micro_batch = 20_000
    param optimizer = "sgd"
    import "lib/training"
    dim a = 5000
    run([fn(x) { x }] + [fn(x) { linear(x, "w", [a]) }] * stages + [fn(x) { x }], input([batch, a], gradient = true))
  )";
  for (const int p : {2, 4}) {
    const int m = 4 * p;
    const auto bubble = [&](const std::string& schedule, int chunks) {
      const std::string fast =
          "system.network.0.bandwidth=1000TB/s system.device.memory_bandwidth=1000TB/s";
      return milliseconds(
                 model, p,
                 fmt::format("pp={} global_batch={} {} {}", p, m * 20'000, fast, schedule)) /
                 1000 -
             3.0 * m * chunks;
    };
    const auto expect = [](int seconds) { return Approx(seconds).margin(0.005 * 3 * 16 * 3); };
    CHECK(bubble("schedule=gpipe", 1) == expect(3 * (p - 1)));
    CHECK(bubble("schedule=1f1b", 1) == expect(3 * (p - 1)));
    CHECK(bubble("schedule=1f1b vp=3", 3) == expect(3 * (p - 1)));
    CHECK(bubble("schedule=zero_bubble", 1) == expect(p - 1));
    CHECK(bubble("schedule=dualpipe_v", 2) == expect(2 * (p - 1)));
  }
}

TEST_CASE("simulation: random programs have the same times folded and unfolded") {
  const char* asked = std::getenv("ETFORGE_SEEDS");
  std::size_t shared = 0;
  for (std::uint64_t seed = 1; seed <= (asked ? std::stoull(asked) : 200); ++seed) {
    RandomProgram program = random_program(seed, false);
    INFO("seed " << seed << ", " << program.options.system << " "
                 << program.options.shape.dims->to_string() << "\n"
                 << program.text);
    for (const EngineKind engine : {EngineKind::kBuiltin, EngineKind::kAstraModel}) {
      INFO(name_of(engine));
      program.options.fold = true;
      const Simulation folded = run_input(evaluate(program.text, program.options), engine);
      program.options.fold = false;
      REQUIRE(finishes_of(folded) ==
              finishes_of(run_input(evaluate(program.text, program.options), engine, false)));
      shared += folded.set->num_npus() - folded.matching->classes();
      const Breakdown result =
          break_down(folded, evaluate(program.text, program.options).platform().system);
      REQUIRE(result.idle >= 0);
      Nanoseconds path = 0;
      for (const auto& [what, time] : result.critical_path) path += time;
      REQUIRE(path == result.time);
      const auto idle = split_idle_time(
          folded, folded.matching->folding().class_of[result.last_rank], result.time);
      REQUIRE(std::accumulate(idle.begin(), idle.end(), Nanoseconds{0}) == result.idle);
    }
  }
  CHECK(shared > 300);
}

TEST_CASE(
    "simulation: a model whose axes straddle the network has the same times folded and unfolded") {
  for (const char* dims : {"8x3", "4x6", "3x8", "2x3x4"}) {
    for (const char* system : {"dgx-h100", "tpu-v4", "mi300x"}) {
      for (const EngineKind engine : {EngineKind::kBuiltin, EngineKind::kAstraModel}) {
        INFO(dims << " " << system << " " << name_of(engine));
        InputOptions options =
            options_for(24, "layers=4 seq=96 tp=3 pp=2 zero=3 sp=true tp_overlap=true");
        options.shape.dims = Shape::parse(dims);
        options.system = system;
        const Finishes folded = finishes_of(run_input(Input::load("gpt2", options), engine));
        options.fold = false;
        CHECK(folded == finishes_of(run_input(Input::load("gpt2", options), engine, false)));
      }
    }
  }
}

TEST_CASE("astra-model: every rank of every recorded case and of both STAGE sets") {
  const auto shared = shared_dir();
  if (!shared) return;
  const Path cases = *shared / "astra-sim/cases";
  std::size_t exact = 0;
  for (Row& row : read_table(cases / "per_rank.tsv")) {
    if (row["case"].find("aware") != std::string::npos) continue;
    INFO(row["case"]);
    Finishes expected;
    std::istringstream times(row["finish_ns_by_rank"]);
    for (std::string time; std::getline(times, time, ',');) expected.push_back(std::stoll(time));
    const Simulation simulation =
        run_input(Input::load(cases / row["case"], {}), EngineKind::kAstraModel);
    const Finishes ours = finishes_of(simulation);
    if (std::ranges::count(codes_of(simulation.findings), code::kApproximate) > 0) {
      CHECK(worst_error({std::ranges::max(ours)}, {std::ranges::max(expected)}) <
            (row["case"].starts_with("029") ? 0.005 : 0.001));
    } else {
      CHECK(ours == expected);
      ++exact;
    }
  }
  CHECK(exact == 109);

  const Scratch scratch;
  REQUIRE(
      run(fmt::format("tar xf '{}'", (*shared / "astra-sim/stage-medium.tar.xz").string()), scratch)
          .status == 0);
  for (const Path& folder : {*shared / "astra-sim/stage-small", scratch.path() / "stage-medium"}) {
    Finishes expected;
    for (Row& row : read_table(folder / "expected.tsv"))
      expected.push_back(std::stoll(row["finish_ns"]));
    CHECK(finishes_of(run_input(Input::load(folder, {}), EngineKind::kAstraModel)) == expected);
  }
}

TEST_CASE("astra-model: Llama and Mixtral against the real ASTRA-sim") {
  if (!astra_sim()) return;
  struct Job {
    const char* model;
    Rank num_npus;
    const char* settings;
  };
  for (const Job& job :
       {Job{"llama-3.1-8b", 16, "tp=2 pp=2 zero=1"},
        {"llama-3.1-8b", 64, "tp=4 sp=true pp=4 zero=3 astra.preferred-dataset-splits=4"},
        {"mixtral-8x7b", 16, "ep=8 skew=0.5 pp=2 schedule=dualpipe_v"},
        {"mixtral-8x7b", 64, "ep=8 tp=2 sp=true zero=1"}}) {
    INFO(job.model << " " << job.settings);
    const auto with = [&](EngineKind engine) {
      return finishes_of(
          run_input(Input::load(job.model,
                                options_for(job.num_npus, std::string("layers=4 ") + job.settings)),
                    engine));
    };
    CHECK(worst_error(with(EngineKind::kAstraModel), with(EngineKind::kAstraSim)) < 0.001);
  }
}

namespace {

Finishes all_reduce_between_late_ranks(EngineKind engine) {
  InputOptions options = options_for(16, "astra.local-mem-bw=2010");
  options.shape.dims = Shape::parse("8x2");
  const std::string program =
      "if rank == 3 { compute(time = 100 us) }\n"
      "all_reduce(24 MiB)\n"
      "if rank == 2 { compute(time = 100 us) }";
  return finishes_of(run_input(evaluate(program, options), engine));
}

}  // namespace

TEST_CASE("astra-model: the closing all-gather of an all-reduce runs the other way round") {
  // As the real program gives.
  CHECK(std::ranges::max(all_reduce_between_late_ranks(EngineKind::kAstraModel)) == 409'585);
}

TEST_CASE("astra-model: late ranks around an all-reduce end as in the real ASTRA-sim") {
  if (!astra_sim()) return;
  CHECK(all_reduce_between_late_ranks(EngineKind::kAstraModel) ==
        all_reduce_between_late_ranks(EngineKind::kAstraSim));
}

TEST_CASE("astra-model: random programs against the real ASTRA-sim") {
  if (!astra_sim()) return;
  const char* asked = std::getenv("ETFORGE_SEEDS");
  for (std::uint64_t seed = 1; seed <= (asked ? std::stoull(asked) : 60); ++seed) {
    const RandomProgram program = random_program(seed, false);
    const Simulation model =
        run_input(evaluate(program.text, program.options), EngineKind::kAstraModel);
    if (std::ranges::count(codes_of(model.findings), code::kApproximate) > 0) continue;
    INFO("seed " << seed);
    CHECK(worst_error(finishes_of(model),
                      finishes_of(run_input(evaluate(program.text, program.options),
                                            EngineKind::kAstraSim))) < 0.01);
  }
}

TEST_CASE(
    "timeline: it is JSON, no two slices of a track overlap, and each message has its arrow") {
  const Simulation simulation = run_input(
      Input::load("gpt2", options_for(16, "layers=4 tp=2 pp=4 zero=3")), EngineKind::kBuiltin);
  const Json trace = Json::parse(timeline_of(simulation, {}), "the timeline");
  std::map<std::pair<std::string, std::string>, double> free_at;
  std::map<std::string, std::size_t> phases;
  double end = 0;
  for (const Json& event : trace["traceEvents"].items()) {
    ++phases[event["ph"].text()];
    if (event["ph"].text() != "X") continue;
    double& track = free_at[{event["pid"].text(), event["tid"].text()}];
    REQUIRE(*event["ts"].as_double() >= track - 0.002);
    track = *event["ts"].as_double() + *event["dur"].as_double();
    end = std::max(end, track);
  }
  CHECK(end == Approx(static_cast<double>(std::ranges::max(finishes_of(simulation))) / 1000));
  CHECK((phases["X"] == simulation.set->total_nodes() / 4));
  // Eight micro-batches cross three boundaries both ways, and the two ends exchange their
  // embeddings.
  CHECK(phases["s"] == 8 * 3 * 2 + 2);
  CHECK(phases["f"] == phases["s"]);
}

}  // namespace etforge::test
