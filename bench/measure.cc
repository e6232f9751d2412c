#include "measure.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <stdexcept>

#include <fcntl.h>
#include <malloc.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace etforge::bench {

Cost measure(const std::vector<std::string>& command) {
  std::vector<std::string> words = command;
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

  // A child starts with this process's peak memory as its own, so that is brought down first.
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";
  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  int status = posix_spawn(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  rusage usage{};
  if (status == 0) wait4(child, &status, 0, &usage);
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) throw std::runtime_error(command[0] + " " + command[1] + " failed");
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return {wall.count(), seconds(usage.ru_utime) + seconds(usage.ru_stime),
          static_cast<double>(usage.ru_maxrss) * 1024 / 1e6};
}

std::pair<Cost, Cost> compare(const Job& ours, const Job& baseline, int rounds) {
  const auto improve = [](Cost& best, const Job& job) {
    job.before();
    const Cost cost = measure(job.command);
    if (best.wall_seconds == 0) best = cost;
    best = {std::min(best.wall_seconds, cost.wall_seconds),
            std::min(best.cpu_seconds, cost.cpu_seconds),
            std::max(best.peak_megabytes, cost.peak_megabytes)};
  };
  std::pair<Cost, Cost> best;
  for (int round = 0; round < rounds; ++round) {
    improve(best.first, ours);
    improve(best.second, baseline);
  }
  return best;
}

}  // namespace etforge::bench
