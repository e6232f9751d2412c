#include <fmt/format.h>

#include "benchmarks.h"

namespace etforge::bench {
namespace {

// `job_of` gives the job for 1 or 10 times the input.
void tenfold(std::string_view what, const std::function<Job(int times)>& job_of) {
  constexpr int kFewRounds = 3;
  const auto [large, small] = compare(job_of(10), job_of(1), kFewRounds);
  row(what, large.cpu_seconds, small.cpu_seconds, 12);
}

std::string scaled(std::string_view name, int value, int times) {
  return fmt::format("{}={}", name, value * times);
}

Words on_npus(const std::string& workload, int count, const Words& settings = {}) {
  return with_settings({workload, "--num_npus", std::to_string(count)}, settings);
}

void of_workloads(const Workbench& bench) {
  tenfold("generate, by NPUs",
          [&](int times) { return bench.generating(on_npus("gpt3_1f1b", 384 * times)); });
  tenfold("generate distinct ranks, by NPUs",
          [&](int times) { return bench.generating(on_npus(kDistinctRanks, 64 * times)); });
  tenfold("generate a model, by micro-batches", [&](int times) {
    return bench.generating(
        on_npus("llama-3.1-70b", 32, {"tp=8", "pp=4", scaled("global_batch", 16, times)}));
  });
  for (const char* command : {"verify", "stats", "simulate"}) {
    tenfold(fmt::format("{}, by micro-batches", command), [&](int times) {
      return Job{bench.etforge(
          command,
          on_npus("llama-3.1-405b", 128, {"tp=8", "pp=16", scaled("global_batch", 32, times)}))};
    });
  }
  tenfold("simulate, by NPUs", [&](int times) {
    return Job{bench.etforge("simulate", on_npus("gpt3_1f1b", 131072 * times))};
  });
  for (const char* engine : {"builtin", "astra-model"}) {
    tenfold(fmt::format("simulate distinct ranks, {}", engine), [&](int times) {
      Words words = on_npus(kDistinctRanks, 64 * times);
      words.insert(words.end(), {"--engine", engine});
      return Job{bench.etforge("simulate", words)};
    });
  }
  tenfold("simulate a straggler, by NPUs", [&](int times) {
    Words words =
        on_npus("llama-3.1-8b", 16384 * times, {"zero=1", scaled("global_batch", 262144, times)});
    words.insert(words.end(), {"--slow_rank", "77=20%"});
    return Job{bench.etforge("simulate", words)};
  });
  tenfold("sweep, by configurations", [&](int times) {
    Words words = on_npus("llama-3.1-8b", 64);
    words.insert(words.end(),
                 {"--vary", fmt::format("seq=1024:{}:8", 1024 + 8 * (20 * times - 1))});
    return Job{bench.etforge("sweep", words)};
  });
}

void of_files(const Workbench& bench) {
  const auto folder = [&](int times, int layers) {
    return (bench.scratch() / fmt::format("{}x{}", times, layers)).string();
  };
  for (const int times : {1, 10}) {
    for (const int layers : {12, 13}) {
      measure(bench.etforge(
          "generate",
          with_settings({kDistinctRanks, "--target", "chakra", "-o", folder(times, layers)},
                        {"tp=2", "dp=1", "pp=1", scaled("layers", layers, 1),
                         scaled("microbatches", 600, times)})));
    }
  }
  tenfold("feed, by nodes", [&](int times) {
    return Job{{bench.self(), "--job", "feed", folder(times, 12) + "/workload.0.et"}};
  });
  tenfold("simulate files, by nodes",
          [&](int times) { return Job{bench.etforge("simulate", {folder(times, 12)})}; });
  tenfold("compare, by nodes", [&](int times) {
    return Job{bench.etforge("compare", {folder(times, 12), folder(times, 13)})};
  });
  if (const std::optional<Recording> recording = bench.big_recording()) {
    tenfold("convert, by bytes", [&](int times) {
      return bench.into_empty_folder(bench.etforge(
          "convert", {times == 1 ? recording->tenth : recording->whole, "-o", bench.out()}));
    });
  }
}

}  // namespace

void scaling(const Workbench& bench) {
  fmt::print("CPU time for ten times the input\n");
  of_workloads(bench);
  of_files(bench);
}

}  // namespace etforge::bench
