// Prints the step time of a workload or a model on more and more NPUs.
#include <iostream>

#include "etforge/api/api.h"

int main(int argc, char** argv) {
  const char* input = argc > 1 ? argv[1] : "gpt2";
  for (const std::uint64_t num_npus : {1, 8, 64}) {
    const etforge::api::Result result =
        etforge::api::simulate({.inputs = {input}, .job = {.num_npus = num_npus}});
    for (const etforge::Diagnostic& finding : result.findings)
      std::cerr << finding.code << ": " << finding.message << '\n';
    if (!result.ok()) return 1;
    std::cout << num_npus << " NPUs: " << result["step_time_ns"].as_unsigned().value_or(0)
              << " ns\n";
  }
}
