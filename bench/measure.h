#pragma once

#include <functional>
#include <string>
#include <vector>

namespace etforge::bench {

struct Cost {
  double wall_seconds = 0;
  double cpu_seconds = 0;
  double peak_megabytes = 0;
};

// Runs a program to its end, with its output discarded. Throws if it fails.
Cost measure(const std::vector<std::string>& command);

struct Job {
  std::vector<std::string> command;
  std::function<void()> before = [] {};  // Not timed.
};

// Runs the two in turn, so that both see the same machine, and gives the least cost of each.
std::pair<Cost, Cost> compare(const Job& ours, const Job& baseline, int rounds);

}  // namespace etforge::bench
