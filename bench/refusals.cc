#include <fmt/format.h>

#include "benchmarks.h"
#include "support/runaway_inputs.h"

namespace etforge::bench {

void refusals(const Workbench& bench) {
  const auto shell = [&](const std::string& script) {
    return measure({"/bin/sh", "-c", R"(PATH=${1%/*}:$PATH; cd "$2" && exec 2>&1; )" + script, "sh",
                    bench.self(), bench.scratch()})
        .wall_seconds;
  };
  fmt::print("refuse runaway input, in 2 GB\n");
  for (const test::RunawayInput& input : test::kRunawayInputs) {
    shell(std::string(input.preparation));
    row(input.name, shell(fmt::format("ulimit -v 2000000; {}; [ $? = 1 ]", input.command)), 5, 1);
  }

  fmt::print("stop after an interrupt, against a second\n");
  for (const char* command :
       {"generate gpt3_1f1b --num_npus 16384 -o interrupted",
        "generate data_parallel --num_npus 1000000 -o interrupted",
        "sweep llama-3.1-70b --num_npus 1024 --set global_batch=256 --vary layout=auto"}) {
    const double late =
        shell(fmt::format("timeout -s INT 1 etforge {}; [ $? = 124 ]", command)) - 1;
    row(std::string_view(command).substr(0, std::string_view(command).find(" --")), late, 1, 1);
  }
}

}  // namespace etforge::bench
