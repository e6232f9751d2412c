// The jobs whose ranks differ, by jitter or by their paths through a fabric.
#include <exception>

#include <fmt/format.h>

#include "benchmarks.h"
#include "etforge/trace/et_reader.h"

namespace etforge::bench {
namespace {

constexpr int kFewRounds = 3;

Words llama_70b(int num_npus, Words settings) {
  settings.insert(settings.end(), {"tp=8", "pp=4", "zero=1"});
  return with_settings({"llama-3.1-70b", "--num_npus", std::to_string(num_npus)}, settings);
}

// Debian's own Python is the one that has the package.
bool has_simgrid() {
  try {
    measure({"/bin/sh", "-c", "exec /usr/bin/python3 -c 'import simgrid' 2>&1"});
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

void jitter(const Workbench& bench) {
  // The baseline parses a longer trace of one rank of the same model, and is scaled to all nodes.
  const Output job = bench.run_once(bench.generating(llama_70b(32, {})));
  Words one_rank = llama_70b(32, {"global_batch=1024"});
  one_rank.insert(one_rank.end(), {"--ranks", "8"});
  bench.run_once(bench.generating(one_rank));
  const Path sample = bench.out() / "workload.8.et";
  const double scale =
      1024.0 / 32 * static_cast<double>(job.nodes) / read_trace_file(sample.string()).graph.size();

  const auto jittering = [&](int num_npus, const char* threads) {
    Words words = llama_70b(num_npus, {});
    words.insert(words.end(), {"--jitter", "2%", "--threads", threads});
    return Job{bench.etforge("simulate", words)};
  };
  const auto [small, parsing] =
      compare(jittering(1024, "1"), {{bench.self(), "--job", "parse", sample}}, kRounds);
  const auto [two, one] = compare(jittering(16'384, "2"), jittering(16'384, "1"), 2);
  fmt::print("simulate llama-3.1-70b with jitter\n");
  row("CPU time on 1,024 NPUs against parsing", small.cpu_seconds, scale * parsing.cpu_seconds,
      0.15);
  row("CPU time on 16,384 NPUs against 1,024", one.cpu_seconds, small.cpu_seconds, 18);
  row("time on two threads against one", two.wall_seconds, one.wall_seconds, 1 / 1.6);
  memory(two, 1000);
}

void fabric_flows(const Workbench& bench) {
  const Path cases = shared_dir() / "fabric/cases";
  const Path folder = cases / "14-random-256";
  if (!std::filesystem::exists(folder) || !has_simgrid()) {
    fmt::print("simulate 4,000 flows: skipped, because it needs {} and python3-simgrid\n",
               folder.string());
    return;
  }
  const auto [ours, theirs] =
      compare({bench.etforge("simulate", {folder / "w.workload", "--system", cases / "ideal.yml",
                                          "--fabric", folder / "topology.txt", "--threads", "1"})},
              {{"/bin/sh", "-c", R"(exec /usr/bin/python3 "$@" 2>&1)", "sh",
                Path(ETFORGE_BENCH_DIR) / "simgrid_flows.py", folder}},
              kFewRounds);
  fmt::print("simulate 4,000 flows on a tree of 256 hosts\n");
  row("CPU time against SimGrid's", ours.cpu_seconds, theirs.cpu_seconds, 1.0 / 50);
}

void fabric_model(const Workbench& bench) {
  const auto routed_by = [&](const std::string& routing) {
    return measure(bench.etforge(
        "simulate", with_settings({"llama-3.1-405b", "--num_npus", "16384", "--fabric", "meta-24k"},
                                  {"tp=8", "pp=16", "sp=true", "zero=1", "seq=8192",
                                   "global_batch=2048", "system.fabric.routing=" + routing})));
  };
  fmt::print("simulate llama-3.1-405b on 16,384 GPUs of meta-24k\n");
  row("CPU time with spraying, against a second", routed_by("spray").cpu_seconds, 1, 1);
  const Cost hashed = routed_by("ecmp");
  row("CPU time with ECMP, against a minute", hashed.cpu_seconds, 60, 1);
  memory(hashed, 4000);
}

}  // namespace etforge::bench
