// Measures each job beside its baseline, in the same run: etforge_bench [NAME...]. Files go into a
// temporary folder, under $TMPDIR if that is set.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>

#include <fmt/format.h>
#include <unistd.h>

#include "baselines.h"
#include "etforge/trace/et_reader.h"
#include "measure.h"

namespace etforge::bench {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr int kRounds = 5;
constexpr const char* kDistinctRanks = ETFORGE_BENCH_DIR "/every_rank_differs.workload";

class Bench {
 public:
  Bench() { fs::create_directories(scratch_); }
  ~Bench() {
    std::error_code ignored;
    fs::remove_all(scratch_, ignored);
  }

  void generate_shared() const {
    generate_against_writing("gpt3_1f1b on 4,096 NPUs", {"gpt3_1f1b", "--num_npus", "4096"}, 200);
  }

  void generate_model() const {
    generate_against_writing("llama-3.1-70b on 4,096 NPUs",
                             with_settings({"llama-3.1-70b", "--num_npus", "4096"},
                                           {"tp=8", "pp=4", "seq=4096", "global_batch=512"}),
                             200);
  }

  // With 16 micro-batches a replica on either number of NPUs.
  void large_model() const {
    const auto job = [](const char* batch) {
      return with_settings({}, {"tp=8", "pp=16", "sp=true", "zero=1", "seq=8192", batch});
    };
    for (const char* command : {"stats", "verify", "simulate"})
      memory(against_small_job(command, "llama-3.1-405b", job("global_batch=16384"),
                               job("global_batch=128"), 0),
             1000);
  }

  void simulate_files() const {
    const fs::path archive = shared_dir() / "astra-sim/stage-medium.tar.xz";
    if (!fs::exists(archive)) {
      fmt::print("simulate stage-medium: skipped, because there is no {}\n", archive.string());
      return;
    }
    measure({"/usr/bin/env", "tar", "xf", archive.string(), "-C", scratch_.string()});
    const std::string folder = (scratch_ / "stage-medium").string();
    Words astra = {"--workload-configuration=" + folder + "/workload",
                   "--logging-folder=" + (scratch_ / "log").string()};
    for (const auto& [flag, file] : {std::pair("system", "system.json"),
                                     {"network", "network.yml"},
                                     {"remote-memory", "remote_memory.json"},
                                     {"comm-group", "comm_group.json"}})
      astra.push_back(fmt::format("--{}-configuration={}/{}", flag, folder, file));
    if (astra_sim()) astra.insert(astra.begin(), astra_sim());
    for (const char* engine : {"builtin", "astra-model"}) {
      const auto [cost, reading] = compare({etforge("simulate", {folder, "--engine", engine})},
                                           {{self_, "--job", "feed", folder}}, kRounds);
      fmt::print("simulate stage-medium, engine {}\n", engine);
      row("time against feeding its files", cost.wall_seconds, reading.wall_seconds, 2);
      against_astra_sim(cost, astra, 30);
    }
  }

  void simulate_workload() const {
    const Words job = {"gpt3_1f1b", "--num_npus", "256"};
    const Job folder = generating(job);
    folder.before();
    measure(folder.command);
    Words modelled = job;
    modelled.insert(modelled.end(), {"--engine", "astra-model"});
    const auto [builtin, model] =
        compare({etforge("simulate", job)}, {etforge("simulate", modelled)}, kRounds);
    fmt::print("simulate gpt3_1f1b on 256 NPUs: builtin {:.3f} s, astra-model {:.3f} s\n",
               builtin.wall_seconds, model.wall_seconds);
    against_astra_sim(builtin.wall_seconds > model.wall_seconds ? builtin : model,
                      {(out_ / "run_astra_sim.sh").string()}, 1000);
  }

  // The small input is the first tenth of each file, which reads as a recording that was cut short.
  void convert() const {
    const fs::path packed = shared_dir() / "pytorch/recorded/big-1";
    if (!fs::exists(packed)) {
      fmt::print("convert big-1: skipped, because there is no {}\n", packed.string());
      return;
    }
    const std::string whole = (scratch_ / "whole").string();
    const std::string tenth = (scratch_ / "tenth").string();
    constexpr const char* kUnpack = R"sh(mkdir "$2" "$3" && for f in host.0.json device.0.json; do
        gzip -dc "$1/$f.gz" > "$2/$f" && head -c $(($(wc -c < "$2/$f") / 10)) "$2/$f" > "$3/$f"; done)sh";
    measure({"/bin/sh", "-c", kUnpack, "sh", packed.string(), whole, tenth});
    for (const char* target : {"chakra", "astra-sim"}) {
      const auto converting = [&](const std::string& folder, const char* threads) {
        return into_empty_folder(etforge(
            "convert", {folder, "--target", target, "--threads", threads, "-o", out_.string()}));
      };
      const auto [cost, parsing] =
          compare(converting(whole, "2"), {{self_, "--job", "dom", whole}}, kRounds);
      const auto [two, one] = compare(converting(whole, "2"), converting(whole, "1"), kRounds);
      const auto [large, small] = compare(converting(whole, "2"), converting(tenth, "2"), kRounds);
      fmt::print("convert big-1 for {}, in {:.3f} s\n", target, cost.wall_seconds);
      row("CPU time against a simdjson DOM of both files", cost.cpu_seconds, parsing.cpu_seconds,
          2.5);
      row("time on two threads against one", two.wall_seconds, one.wall_seconds, 1 / 1.6);
      row("CPU time against a tenth of the input", large.cpu_seconds, small.cpu_seconds, 12);
      memory(cost, 350);
    }
  }

  // Ranks share no graph, and the second set has one more layer in every pass.
  void compare_sets() const {
    const std::string a = (scratch_ / "a").string();
    const std::string b = (scratch_ / "b").string();
    for (const Words& layout :
         {Words{"dp=3"}, Words{"tp=2", "dp=1", "pp=1", "microbatches=2977"}}) {
      const auto generate = [&](const std::string& folder, Words settings) {
        settings.insert(settings.end(), layout.begin(), layout.end());
        measure(
            etforge("generate",
                    with_settings({kDistinctRanks, "--target", "chakra", "-o", folder}, settings)));
      };
      generate(a, {});
      generate(b, {"layers=13"});
      const auto [cost, reading] =
          compare({etforge("compare", {a, b})}, {{self_, "--job", "read", a, b}}, kRounds);
      fmt::print("compare two sets of 1M nodes, with {}\n", fmt::join(layout, " "));
      row("time against reading them", cost.wall_seconds, reading.wall_seconds, 3);
    }
  }

  void straggler() const {
    const Words job =
        with_settings({"llama-3.1-8b", "--num_npus", "16384"}, {"zero=1", "global_batch=262144"});
    Words slowed = job;
    slowed.insert(slowed.end(), {"--slow_rank", "77=20%"});
    const auto [cost, even] =
        compare({etforge("simulate", slowed)}, {etforge("simulate", job)}, kRounds);
    fmt::print("simulate llama-3.1-8b on 16,384 NPUs with one slow rank\n");
    row("time against the even job", cost.wall_seconds, even.wall_seconds, 5);
  }

  // Each is long enough for one run to do.
  void sweep() const {
    constexpr double kStageSeconds =
        159;  // For one trace set of that model, as measured on such a machine.
    const auto sweeping = [&](const Words& more) {
      Words words = with_settings({"llama-3.1-70b", "--num_npus", "1024", "--vary", "layout=auto"},
                                  {"seq=8192", "global_batch=256"});
      words.insert(words.end(), more.begin(), more.end());
      return measure(etforge("sweep", words));
    };
    const Cost two = sweeping({"--threads", "2"});
    const Cost one = sweeping({"--threads", "1"});
    fmt::print("sweep the layouts of llama-3.1-70b on 1,024 NPUs\n");
    row("CPU time against STAGE's one trace set", two.cpu_seconds, kStageSeconds, 0.2);
    row("time on two threads against one", two.wall_seconds, one.wall_seconds, 1 / 1.8);
    row("CPU time of 600 with --all against STAGE's",
        sweeping({"--all", "--limit", "600"}).cpu_seconds, kStageSeconds, 1);
  }

  void generate_distinct() const {
    const Job ours = generating({kDistinctRanks, "--num_npus", "256", "--threads", "1"});
    const Output output = run_once(ours);
    const auto [cost, baseline] =
        compare(ours, writing("serialise", output.files, output.nodes / output.files), kRounds);
    fmt::print("generate where every rank differs, one thread: {} nodes\n", output.nodes);
    row("CPU time against one protobuf object a node", cost.cpu_seconds, baseline.cpu_seconds, 1);
  }

  void verify_large() const { against_small_job("verify", "gpt3_1f1b", {}, {}, 0.05); }

  void feed() const {
    run_once(generating({kDistinctRanks, "--set", "tp=2", "--set", "dp=1", "--set", "pp=1", "--set",
                         "microbatches=5953"}));
    const std::string file = (out_ / "workload.0.et").string();
    const auto [cost, baseline] =
        compare({{self_, "--job", "feed", file}}, {{self_, "--job", "parse", file}}, kRounds);
    fmt::print("feed a file of 1M nodes, {:.0f} MB\n",
               static_cast<double>(fs::file_size(file)) / 1e6);
    row("time against libprotobuf parsing it", cost.wall_seconds, baseline.wall_seconds, 0.5);
    memory(cost, 200);
  }

 private:
  struct Output {
    std::size_t files = 0;
    std::size_t bytes = 0;
    std::size_t nodes = 0;
  };

  static fs::path shared_dir() {
    const char* given = std::getenv("ETFORGE_SHARED");
    return given ? given : ETFORGE_BENCH_DIR "/../../shared";
  }

  static const char* astra_sim() { return std::getenv("ASTRA_SIM"); }

  // It is slow enough for one run to do.
  static void against_astra_sim(const Cost& cost, const Words& command, double least) {
    if (!astra_sim()) {
      fmt::print("  against ASTRA-sim: skipped, because $ASTRA_SIM is not set\n");
      return;
    }
    const double theirs = measure(command).wall_seconds;
    fmt::print("  {:<46} {:7.3f} s / {:7.3f} s = {:5.0f}x  (at least {}x: {})\n",
               "ASTRA-sim's time against it", theirs, cost.wall_seconds, theirs / cost.wall_seconds,
               least, theirs >= least * cost.wall_seconds ? "met" : "MISSED");
  }

  static Words with_settings(Words words, const Words& settings) {
    for (const std::string& setting : settings) words.insert(words.end(), {"--set", setting});
    return words;
  }

  static void row(std::string_view what, double ours, double baseline, double most,
                  double allowance = 0) {
    fmt::print("  {:<46} {:7.3f} s / {:7.3f} s = {:5.2f}x  (at most {:.3g}x{}: {})\n", what, ours,
               baseline, ours / baseline, most,
               allowance > 0 ? fmt::format(" + {} s", allowance) : "",
               ours <= most * baseline + allowance ? "met" : "MISSED");
  }

  static void memory(const Cost& cost, double most) {
    fmt::print("  {:<46} {:7.0f} MB  (under {}: {})\n", "peak memory", cost.peak_megabytes, most,
               cost.peak_megabytes < most ? "met" : "MISSED");
  }

  Words etforge(const std::string& command, Words arguments) const {
    arguments.insert(arguments.begin(),
                     {(fs::path(self_).parent_path() / "etforge").string(), command, "--quiet"});
    return arguments;
  }

  Job into_empty_folder(Words command) const {
    return {std::move(command), [this] {
              fs::remove_all(out_);
              ::sync();
            }};
  }

  Job generating(Words arguments) const {
    arguments.insert(arguments.end(), {"-o", out_.string()});
    return into_empty_folder(etforge("generate", std::move(arguments)));
  }

  Job writing(const std::string& job, std::size_t files, std::size_t size) const {
    return into_empty_folder(
        {self_, "--job", job, out_.string(), std::to_string(files), std::to_string(size)});
  }

  // Nodes are counted only where files are few and small: a child starts with this process's peak
  // memory.
  Output run_once(const Job& job) const {
    constexpr std::size_t kLargestCounted = 4 << 20;
    job.before();
    measure(job.command);
    Output output;
    for (const auto& entry : fs::directory_iterator(out_)) {
      if (entry.path().extension() != ".et") continue;
      ++output.files;
      output.bytes += entry.file_size();
      if (entry.file_size() < kLargestCounted)
        output.nodes += read_trace_file(entry.path().string()).graph.size();
    }
    return output;
  }

  void generate_against_writing(std::string_view title, const Words& arguments,
                                double most_megabytes) const {
    const Job ours = generating(arguments);
    const Output output = run_once(ours);
    const auto [cost, baseline] =
        compare(ours, writing("write", output.files, output.bytes / output.files), kRounds);
    fmt::print("generate {}: {:.1f}M nodes, {:.2f} GB, {:.1f}M nodes/s\n", title,
               static_cast<double>(output.nodes) / 1e6, static_cast<double>(output.bytes) / 1e9,
               static_cast<double>(output.nodes) / 1e6 / cost.wall_seconds);
    row("time against writing the bytes from memory", cost.wall_seconds, baseline.wall_seconds, 2);
    memory(cost, most_megabytes);
  }

  Cost against_small_job(const std::string& command, const std::string& workload, Words large,
                         Words small, double allowance) const {
    large.insert(large.end(), {workload, "--num_npus", "131072"});
    small.insert(small.end(), {workload, "--num_npus", "1024"});
    const auto [cost, baseline] =
        compare({etforge(command, large)}, {etforge(command, small)}, kRounds);
    fmt::print("{} {} on 131,072 NPUs\n", command, workload);
    row("time against 1,024 NPUs", cost.wall_seconds, baseline.wall_seconds, 2, allowance);
    return cost;
  }

  std::string self_ = fs::read_symlink("/proc/self/exe").string();
  fs::path scratch_ = fs::temp_directory_path() / fmt::format("etforge-bench-{}", ::getpid());
  fs::path out_ = scratch_ / "out";
};

int run(const Words& words) {
  if (!words.empty() && words[0] == "--job") return run_job(std::span(words).subspan(1));
  const std::map<std::string, void (Bench::*)() const> benchmarks = {
      {"compare", &Bench::compare_sets},
      {"convert", &Bench::convert},
      {"feed", &Bench::feed},
      {"generate", &Bench::generate_shared},
      {"generate-distinct", &Bench::generate_distinct},
      {"generate-model", &Bench::generate_model},
      {"large-model", &Bench::large_model},
      {"simulate", &Bench::simulate_workload},
      {"simulate-files", &Bench::simulate_files},
      {"straggler", &Bench::straggler},
      {"sweep", &Bench::sweep},
      {"verify", &Bench::verify_large}};
  for (const std::string& word : words) {
    if (benchmarks.contains(word)) continue;
    fmt::print(stderr, "there is no benchmark `{}`; these exist:\n", word);
    for (const auto& [name, benchmark] : benchmarks) fmt::print(stderr, "  {}\n", name);
    return 2;
  }
  const Bench bench;
  for (const auto& [name, benchmark] : benchmarks) {
    if (words.empty() || std::ranges::count(words, name) > 0) (bench.*benchmark)();
    std::fflush(stdout);
  }
  return 0;
}

}  // namespace
}  // namespace etforge::bench

int main(int argc, char** argv) {
  try {
    return etforge::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
