// The jobs that the manual's figures come from, each beside its baseline.
#include "benchmarks.h"

#include <cstdlib>

#include <fmt/ranges.h>

namespace etforge::bench {
namespace {

namespace fs = std::filesystem;

const char* astra_sim() { return std::getenv("ASTRA_SIM"); }

// It is slow enough for one run to do.
void against_astra_sim(const Cost& cost, const Words& command, double least) {
  if (!astra_sim()) {
    fmt::print("  against ASTRA-sim: skipped, because $ASTRA_SIM is not set\n");
    return;
  }
  const double theirs = measure(command).wall_seconds;
  fmt::print("  {:<46} {:7.3f} s / {:7.3f} s = {:5.0f}x  (at least {}x: {})\n",
             "ASTRA-sim's time against it", theirs, cost.wall_seconds, theirs / cost.wall_seconds,
             least, theirs >= least * cost.wall_seconds ? "met" : "MISSED");
}

void generate_against_writing(const Workbench& bench, std::string_view title,
                              const Words& arguments, double most_megabytes) {
  const Job ours = bench.generating(arguments);
  const Output output = bench.run_once(ours);
  const auto [cost, baseline] =
      compare(ours, bench.writing("write", output.files, output.bytes / output.files), kRounds);
  fmt::print("generate {}: {:.1f}M nodes, {:.2f} GB, {:.1f}M nodes/s\n", title,
             static_cast<double>(output.nodes) / 1e6, static_cast<double>(output.bytes) / 1e9,
             static_cast<double>(output.nodes) / 1e6 / cost.wall_seconds);
  row("time against writing the bytes from memory", cost.wall_seconds, baseline.wall_seconds, 1.15);
  memory(cost, most_megabytes);
}

Cost against_small_job(const Workbench& bench, const std::string& command,
                       const std::string& workload, Words large, Words small, double allowance) {
  large.insert(large.end(), {workload, "--num_npus", "131072"});
  small.insert(small.end(), {workload, "--num_npus", "1024"});
  const auto [cost, baseline] =
      compare({bench.etforge(command, large)}, {bench.etforge(command, small)}, kRounds);
  fmt::print("{} {} on 131,072 NPUs\n", command, workload);
  row("time against 1,024 NPUs", cost.wall_seconds, baseline.wall_seconds, 2, allowance);
  return cost;
}

void generate_shared(const Workbench& bench) {
  generate_against_writing(bench, "gpt3_1f1b on 4,096 NPUs", {"gpt3_1f1b", "--num_npus", "4096"},
                           200);
}

void generate_model(const Workbench& bench) {
  generate_against_writing(bench, "llama-3.1-70b on 4,096 NPUs",
                           with_settings({"llama-3.1-70b", "--num_npus", "4096"},
                                         {"tp=8", "pp=4", "seq=4096", "global_batch=512"}),
                           200);
}

// With 16 micro-batches a replica on either number of NPUs.
void large_model(const Workbench& bench) {
  const auto job = [](const char* batch) {
    return with_settings({}, {"tp=8", "pp=16", "sp=true", "zero=1", "seq=8192", batch});
  };
  for (const char* command : {"stats", "verify", "simulate"})
    memory(against_small_job(bench, command, "llama-3.1-405b", job("global_batch=16384"),
                             job("global_batch=128"), 0),
           1000);
}

void simulate_files(const Workbench& bench) {
  const fs::path archive = shared_dir() / "astra-sim/stage-medium.tar.xz";
  if (!fs::exists(archive)) {
    fmt::print("simulate stage-medium: skipped, because there is no {}\n", archive.string());
    return;
  }
  measure({"/usr/bin/env", "tar", "xf", archive.string(), "-C", bench.scratch().string()});
  const std::string folder = (bench.scratch() / "stage-medium").string();
  Words astra = {"--workload-configuration=" + folder + "/workload",
                 "--logging-folder=" + (bench.scratch() / "log").string()};
  for (const auto& [flag, file] : {std::pair("system", "system.json"),
                                   {"network", "network.yml"},
                                   {"remote-memory", "remote_memory.json"},
                                   {"comm-group", "comm_group.json"}})
    astra.push_back(fmt::format("--{}-configuration={}/{}", flag, folder, file));
  if (astra_sim()) astra.insert(astra.begin(), astra_sim());
  for (const char* engine : {"builtin", "astra-model"}) {
    const auto [cost, reading] = compare({bench.etforge("simulate", {folder, "--engine", engine})},
                                         {{bench.self(), "--job", "feed", folder}}, kRounds);
    fmt::print("simulate stage-medium, engine {}\n", engine);
    row("time against feeding its files", cost.wall_seconds, reading.wall_seconds, 2);
    against_astra_sim(cost, astra, 30);
  }
}

void simulate_workload(const Workbench& bench) {
  const Words job = {"gpt3_1f1b", "--num_npus", "256"};
  const Job folder = bench.generating(job);
  folder.before();
  measure(folder.command);
  Words modelled = job;
  modelled.insert(modelled.end(), {"--engine", "astra-model"});
  const auto [builtin, model] =
      compare({bench.etforge("simulate", job)}, {bench.etforge("simulate", modelled)}, kRounds);
  fmt::print("simulate gpt3_1f1b on 256 NPUs: builtin {:.3f} s, astra-model {:.3f} s\n",
             builtin.wall_seconds, model.wall_seconds);
  against_astra_sim(builtin.wall_seconds > model.wall_seconds ? builtin : model,
                    {(bench.out() / "run_astra_sim.sh").string()}, 1000);
}

void convert(const Workbench& bench) {
  const std::optional<Recording> recording = bench.big_recording();
  if (!recording) return;
  const std::string& whole = recording->whole;
  for (const char* target : {"chakra", "astra-sim"}) {
    const auto converting = [&](const std::string& folder, const char* threads) {
      return bench.into_empty_folder(bench.etforge(
          "convert",
          {folder, "--target", target, "--threads", threads, "-o", bench.out().string()}));
    };
    const auto [cost, parsing] =
        compare(converting(whole, "2"), {{bench.self(), "--job", "dom", whole}}, kRounds);
    const auto [two, one] = compare(converting(whole, "2"), converting(whole, "1"), kRounds);
    fmt::print("convert big-1 for {}, in {:.3f} s\n", target, cost.wall_seconds);
    row("CPU time against a simdjson DOM of both files", cost.cpu_seconds, parsing.cpu_seconds,
        2.5);
    row("time on two threads against one", two.wall_seconds, one.wall_seconds, 1 / 1.6);
    memory(cost, 350);
  }
}

void explain(const Workbench& bench) {
  const std::optional<Recording> recording = bench.big_recording();
  if (!recording) return;
  const Job converting = bench.into_empty_folder(
      bench.etforge("convert", {recording->whole, "-o", bench.out().string()}));
  const std::string workload = (bench.scratch() / "lifted.workload").string();
  for (const std::string command : {"explain", "export"}) {
    const auto job = [&](const std::string& folder) {
      return Job{bench.etforge(
          command, command == "export" ? Words{folder, "-o", workload} : Words{folder})};
    };
    const auto [cost, baseline] = compare(job(recording->whole), converting, kRounds);
    const auto [whole, tenth] = compare(job(recording->whole), job(recording->tenth), kRounds);
    fmt::print("{} big-1\n", command == "export" ? "lift" : command);
    row("time against converting it", cost.wall_seconds, baseline.wall_seconds, 3);
    row("CPU time against a tenth of it", whole.cpu_seconds, tenth.cpu_seconds, 12);
    memory(cost, 3 * baseline.peak_megabytes);
  }
}

// Ranks share no graph, and the second set has one more layer in every pass.
void compare_sets(const Workbench& bench) {
  const std::string a = (bench.scratch() / "a").string();
  const std::string b = (bench.scratch() / "b").string();
  for (const Words& layout : {Words{"dp=3"}, Words{"tp=2", "dp=1", "pp=1", "microbatches=2977"}}) {
    const auto generate = [&](const std::string& folder, Words settings) {
      settings.insert(settings.end(), layout.begin(), layout.end());
      measure(bench.etforge(
          "generate",
          with_settings({kDistinctRanks, "--target", "chakra", "-o", folder}, settings)));
    };
    generate(a, {});
    generate(b, {"layers=13"});
    const auto [cost, reading] = compare({bench.etforge("compare", {a, b})},
                                         {{bench.self(), "--job", "read", a, b}}, kRounds);
    fmt::print("compare two sets of 1M nodes, with {}\n", fmt::join(layout, " "));
    row("time against reading them", cost.wall_seconds, reading.wall_seconds, 3);
  }
}

void straggler(const Workbench& bench) {
  const Words job =
      with_settings({"llama-3.1-8b", "--num_npus", "16384"}, {"zero=1", "global_batch=262144"});
  Words slowed = job;
  slowed.insert(slowed.end(), {"--slow_rank", "77=20%"});
  const auto [cost, even] =
      compare({bench.etforge("simulate", slowed)}, {bench.etforge("simulate", job)}, kRounds);
  fmt::print("simulate llama-3.1-8b on 16,384 NPUs with one slow rank\n");
  row("time against the even job", cost.wall_seconds, even.wall_seconds, 5);
}

// Each is long enough for one run to do.
void sweep(const Workbench& bench) {
  constexpr double kStageSeconds =
      159;  // For one trace set of that model, as measured on such a machine.
  const auto sweeping = [&](const Words& more) {
    Words words = with_settings({"llama-3.1-70b", "--num_npus", "1024", "--vary", "layout=auto"},
                                {"seq=8192", "global_batch=256"});
    words.insert(words.end(), more.begin(), more.end());
    return measure(bench.etforge("sweep", words));
  };
  const Cost two = sweeping({"--threads", "2"});
  const Cost one = sweeping({"--threads", "1"});
  fmt::print("sweep the layouts of llama-3.1-70b on 1,024 NPUs\n");
  row("CPU time against STAGE's one trace set", one.cpu_seconds, kStageSeconds, 0.05);
  row("time on two threads against one", two.wall_seconds, one.wall_seconds, 1 / 1.8);
  row("CPU time of 600 with --all against STAGE's",
      sweeping({"--all", "--limit", "600"}).cpu_seconds, kStageSeconds, 1);
}

void large_searches(const Workbench& bench) {
  fmt::print("sweep the layouts of large jobs, against 30 CPU seconds\n");
  for (Words job :
       {with_settings({"qwen3-235b-a22b", "--system", "gb200-nvl72", "--dims", "64x4"},
                      {"seq=4096", "global_batch=2048"}),
        with_settings({"deepseek-v3", "--num_npus", "2048"}, {"seq=4096", "global_batch=15360"}),
        with_settings({"llama-3.1-405b", "--num_npus", "16384"},
                      {"seq=8192", "global_batch=2048"})}) {
    job.insert(job.end(), {"--vary", "layout=auto"});
    row(job[0], measure(bench.etforge("sweep", job)).cpu_seconds, 30, 1);
  }
}

void generate_distinct(const Workbench& bench) {
  const Job ours = bench.generating({kDistinctRanks, "--num_npus", "256", "--threads", "1"});
  const Output output = bench.run_once(ours);
  const auto [cost, baseline] =
      compare(ours, bench.writing("serialise", output.files, output.nodes / output.files), kRounds);
  fmt::print("generate where every rank differs, one thread: {} nodes\n", output.nodes);
  row("CPU time against one protobuf object a node", cost.cpu_seconds, baseline.cpu_seconds, 0.5);
}

void shards(const Workbench& bench) {
  const Words job = {kDistinctRanks, "--num_npus", "1024", "--threads", "1"};
  Words of_shard = job;
  of_shard.insert(of_shard.end(), {"--shard", "1/4"});
  const auto [part, whole] = compare(bench.generating(of_shard), bench.generating(job), kRounds);
  fmt::print("generate 1,024 ranks that all differ, as one of four shards\n");
  row("CPU time against the whole job", part.cpu_seconds, whole.cpu_seconds, 0.35);
  memory(whole, 100);
}

void verify_large(const Workbench& bench) {
  against_small_job(bench, "verify", "gpt3_1f1b", {}, {}, 0.05);
}

void feed(const Workbench& bench) {
  bench.run_once(bench.generating({kDistinctRanks, "--set", "tp=2", "--set", "dp=1", "--set",
                                   "pp=1", "--set", "microbatches=5953"}));
  const std::string file = (bench.out() / "workload.0.et").string();
  const auto [cost, baseline] = compare({{bench.self(), "--job", "feed", file}},
                                        {{bench.self(), "--job", "parse", file}}, kRounds);
  fmt::print("feed a file of 1M nodes, {:.0f} MB\n",
             static_cast<double>(fs::file_size(file)) / 1e6);
  row("time against libprotobuf parsing it", cost.wall_seconds, baseline.wall_seconds, 0.35);
  memory(cost, 200);
}

}  // namespace

std::vector<Benchmark> benchmarks() {
  return {{"compare", compare_sets},
          {"convert", convert},
          {"explain", explain},
          {"fabric-flows", fabric_flows},
          {"fabric-model", fabric_model},
          {"feed", feed},
          {"generate", generate_shared},
          {"generate-distinct", generate_distinct},
          {"generate-model", generate_model},
          {"jitter", jitter},
          {"serve", serve},
          {"large-model", large_model},
          {"large-searches", large_searches},
          {"refusals", refusals},
          {"scaling", scaling},
          {"shards", shards},
          {"simulate", simulate_workload},
          {"simulate-files", simulate_files},
          {"straggler", straggler},
          {"sweep", sweep},
          {"verify", verify_large}};
}

}  // namespace etforge::bench
