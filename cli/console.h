#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <string_view>

#include "etforge/base/diagnostic.h"

namespace etforge::cli {

// Results go to standard output, and everything else to standard error.
class Console {
 public:
  // A quiet one shows only errors and the result.
  explicit Console(bool is_quiet = false);
  ~Console();

  void report(const Diagnostic& finding);
  void note(std::string_view line);
  // Draws a bar on a terminal, once the work has taken a moment. Any thread may call it.
  void show_progress(std::string_view stage, std::uint64_t done, std::uint64_t total);
  // Writes to standard output. If it cannot, it reports that and returns false.
  bool print(std::string_view text);

 private:
  using Clock = std::chrono::steady_clock;

  void write_error(std::string_view text);

  bool is_quiet_;
  bool draws_bars_;
  std::mutex bar_mutex_;
  Clock::time_point next_bar_ = Clock::now() + std::chrono::milliseconds(300);
  std::atomic<bool> bar_is_shown_ = false;
};

}  // namespace etforge::cli
