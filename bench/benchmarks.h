#pragma once

#include <string_view>
#include <vector>

#include "workbench.h"

namespace etforge::bench {

struct Benchmark {
  std::string_view name;
  void (*run)(const Workbench&);
};

std::vector<Benchmark> benchmarks();

void serve(const Workbench& bench);
void jitter(const Workbench& bench);
void fabric_flows(const Workbench& bench);
void fabric_model(const Workbench& bench);
// Each job against a tenth of its input.
void scaling(const Workbench& bench);
// How long runaway input takes to be refused, and an interrupt to be obeyed.
void refusals(const Workbench& bench);

}  // namespace etforge::bench
