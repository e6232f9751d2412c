// etforge against published measurements, which are reference data outside this repository.
#include <cstdio>

#include "collective_accuracy.h"
#include "kernel_accuracy.h"
#include "serving_accuracy.h"
#include "stack_fit.h"
#include "training_accuracy.h"
#include "training_rows.h"

namespace etforge::bench {
namespace {

constexpr const char* kUsage = R"(usage: etforge_accuracy FOLDER TASK [FILTER]

FOLDER is the reference data's `published`. Only rows with FILTER in their id are used.

  times        Step times of training/runs.tsv
  older        Step times of runs.tsv
  memory       Peaks and verdicts of training/memory.tsv
  collectives  Times of nccl-measured.tsv
  kernels      Times of ../serving/kernels
  serving      Latencies of ../serving/runs.tsv
  replays      Those of ../serving/replays
  fit-stacks   Prints the constants that suit the rows that are not held out. FILTER chooses
               stacks and devices, as in "megatron hopper"
  fit-serving  The same for servers
  fit-memory, fit-collectives, fit-kernels
               The same for the other constants
)";

std::vector<Measurement> filtered(std::vector<Measurement> runs, std::string_view filter) {
  std::erase_if(runs,
                [&](const Measurement& run) { return run.id.find(filter) == std::string::npos; });
  return runs;
}

// False if there is no such task.
bool run_task(const Path& folder, std::string_view task, std::string_view filter) {
  if (task == "times") {
    report_times(filtered(training_rows(folder, "runs.tsv"), filter));
  } else if (task == "older") {
    report_times(filtered(older_runs(folder / "runs.tsv"), filter));
  } else if (task == "memory") {
    report_memory(filtered(training_rows(folder, "memory.tsv"), filter));
  } else if (task == "fit-stacks") {
    std::vector<Measurement> runs = training_rows(folder, "runs.tsv");
    std::ranges::move(older_runs(folder / "runs.tsv"), std::back_inserter(runs));
    fit_stacks(runs, filter);
  } else if (task == "fit-memory") {
    fit_reserves(training_rows(folder, "memory.tsv"));
  } else if (task == "collectives") {
    report_collectives(folder / "nccl-measured.tsv");
  } else if (task == "fit-collectives") {
    fit_collectives(folder / "nccl-measured.tsv");
  } else if (task == "kernels") {
    report_kernels(folder / "../serving/kernels");
  } else if (task == "serving") {
    report_serving(serving_rows(folder / "../serving", filter));
  } else if (task == "replays") {
    report_replays(folder / "../serving/replays");
  } else if (task == "fit-serving") {
    fit_serving(serving_rows(folder / "../serving", ""), filter);
  } else if (task == "fit-kernels") {
    fit_kernels(folder / "../serving/kernels");
  } else {
    return false;
  }
  return true;
}

}  // namespace
}  // namespace etforge::bench

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    if ((words.size() == 2 || words.size() == 3) &&
        etforge::bench::run_task(words[0], words[1], words.size() == 3 ? words[2] : ""))
      return 0;
    std::fputs(etforge::bench::kUsage, stderr);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
