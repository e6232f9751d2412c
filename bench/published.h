#pragma once

#include <string>
#include <vector>

#include "etforge/input/input.h"

// Published measurements, as jobs for the builtin engine.
namespace etforge::bench {

struct Measurement {
  std::string id;
  std::string source;
  std::string workload;
  InputOptions options;
  double seconds = 0;
  bool is_for_fitting = false;       // Otherwise it is held out.
  std::vector<std::string> assumed;  // What its source does not say.
  std::string left_out_because;      // Empty if it can be run.
};

std::vector<Measurement> training_runs(const Path& table);
// Of 1 MiB and more.
std::vector<Measurement> collective_runs(const Path& table);

}  // namespace etforge::bench
