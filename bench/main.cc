// Measures each job beside its baseline, in the same run: etforge_bench [NAME...]. Files go into a
// temporary folder, under $TMPDIR if that is set.
#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "baselines.h"
#include "benchmarks.h"

namespace etforge::bench {
namespace {

int run(const Words& words) {
  if (!words.empty() && words[0] == "--job") return run_job(std::span(words).subspan(1));
  const std::vector<Benchmark> all = benchmarks();
  for (const std::string& word : words) {
    if (std::ranges::count(all, word, &Benchmark::name) > 0) continue;
    fmt::print(stderr, "there is no benchmark `{}`; these exist:\n", word);
    for (const Benchmark& benchmark : all) fmt::print(stderr, "  {}\n", benchmark.name);
    return 2;
  }
  const Workbench bench;
  for (const Benchmark& benchmark : all) {
    if (words.empty() || std::ranges::count(words, benchmark.name) > 0) benchmark.run(bench);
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
