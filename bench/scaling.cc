#include <fstream>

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

// Each kernel has a stream of its own, and the host synchronises after every 50.
void write_recording_of_streams(const Path& file, int kernels) {
  std::ofstream out(file);
  out << R"({"traceEvents": [)";
  for (int i = 0; i < kernels; ++i) {
    constexpr const char* kEvent =
        R"({}{{"ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": {}, "ts": {}, "dur": 2, "args": {{"correlation": {}{}}}}})";
    out << fmt::format(kEvent, i == 0 ? "" : ",", "cuda_runtime", "cudaLaunchKernel", 9, 9, 20 * i,
                       2 * i + 1, "")
        << fmt::format(kEvent, ",", "kernel", "work", 0, i + 7, 20 * i + 5, 2 * i + 1,
                       fmt::format(R"(, "device": 0, "stream": {})", i + 7));
    if (i % 50 == 49)
      out << fmt::format(kEvent, ",", "cuda_runtime", "cudaDeviceSynchronize", 9, 9, 20 * i + 6,
                         2 * i + 2, "");
  }
  out << "]}";
}

// A job for a workload that is written here, with its parameter `n`.
Job written(const Workbench& bench, const char* command, const std::string& text, int n,
            Words more) {
  const Path file = bench.scratch() / "written.workload";
  std::ofstream(file) << "param n = 1\n" << text;
  more.insert(more.begin(), {file, "--set", scaled("n", n, 1)});
  return {bench.etforge(command, more)};
}

// Each of these could easily cost the square of its input.
void of_hard_cases(const Workbench& bench) {
  tenfold("simulate with jitter, by NPUs", [&](int times) {
    Words words = on_npus("llama-3.1-8b", 256 * times, {"zero=1"});
    words.insert(words.end(), {"--jitter", "5%"});
    return Job{bench.etforge("simulate", words)};
  });
  tenfold("simulate, by messages on one link", [&](int times) {
    return written(bench, "simulate", R"(for i in 0..n {
      async { send(1 MiB + i * 1 KB, to = world.next, tag = i) }
      async { recv(1 MiB + i * 1 KB, from = world.prev, tag = i) } })",
                   10'000 * times, {"--num_npus", "8"});
  });
  tenfold("simulate, by senders to one rank", [&](int times) {
    return written(bench, "simulate", R"(if rank > 0 { send(1 MiB + rank * 1 KB, to = 0) }
      if rank == 0 { for r in 1..num_npus { async { recv(1 MiB + r * 1 KB, from = r) } } })",
                   1, {"--dims", std::to_string(3000 * times)});
  });
  tenfold("simulate on a fabric, by random flows", [&](int times) {
    return written(bench, "simulate", R"(for i in 0..n {
      let shift = 1 + floor(random(i) * (num_npus - 1))
      let size = fn(sender) { 1 MiB + floor(random(i, sender) * 64_000) * 1 KB }
      async { send(size(rank), to = world.shift(shift), tag = i) }
      async { recv(size((rank - shift) % num_npus), from = world.shift(-shift), tag = i) } })",
                   16 * times,
                   with_settings({"--num_npus", "256", "--fabric", "fat-tree"},
                                 {"system.fabric.oversubscription=4"}));
  });
  tenfold("generate an uneven all-to-all, by pairs", [&](int times) {
    return bench.into_empty_folder(
        written(bench, "generate",
                "all_to_all(sizes = fn(s, d) { 1 KiB * (1 + (s * 7 + d * 13) % 97) })", 1,
                {"--num_npus", times == 1 ? "160" : "504", "-o", bench.out()})
            .command);
  });
  tenfold("evaluate a record, by keys", [&](int times) {
    return written(bench, "stats",
                   R"(let r = {}; for i in 0..n { r["k{i}"] = i }; compute(time = 1 ms))",
                   30'000 * times, {});
  });
  tenfold("convert, by GPU streams", [&](int times) {
    const Path file = bench.scratch() / fmt::format("streams{}.json", times);
    write_recording_of_streams(file, 4000 * times);
    return bench.into_empty_folder(bench.etforge("convert", {file, "-o", bench.out()}));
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
  of_hard_cases(bench);
  of_files(bench);
}

}  // namespace etforge::bench
