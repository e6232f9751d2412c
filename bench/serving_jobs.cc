// A server under a long load.
#include <fmt/format.h>

#include "benchmarks.h"

namespace etforge::bench {

void serve(const Workbench& bench) {
  const auto serving = [&](int requests) {
    return Job{bench.etforge(
        "serve", {"llama-3.1-70b", "--num_npus", "8", "--set", "tp=8", "--concurrency", "64",
                  "--input_tokens", "819..1024", "--output_tokens", "819..1024", "--num_requests",
                  std::to_string(requests)})};
  };
  const auto [many, few] = compare(serving(1'000'000), serving(100'000), 2);
  fmt::print("serve llama-3.1-70b on 8 NPUs\n");
  row("CPU time of 100,000 requests, against 5 s", few.cpu_seconds, 5, 1);
  memory(few, 200);
  row("CPU time of ten times as many", many.cpu_seconds, few.cpu_seconds, 12);
}

}  // namespace etforge::bench
