// What all benchmarks use: a temporary folder, the commands to time, and the rows that they print.
#pragma once

#include <optional>
#include <string_view>

#include "etforge/base/process.h"
#include "measure.h"

namespace etforge::bench {

using Words = std::vector<std::string>;

inline constexpr int kRounds = 5;
inline constexpr const char* kDistinctRanks = ETFORGE_BENCH_DIR "/every_rank_differs.workload";

// Folders. The second has the first tenth of each file, which reads as a run that was cut short.
struct Recording {
  std::string whole;
  std::string tenth;
};

struct Output {
  std::size_t files = 0;
  std::size_t bytes = 0;
  std::size_t nodes = 0;
};

class Workbench {
 public:
  const Path& scratch() const { return folder_.path(); }
  Path out() const { return scratch() / "out"; }
  const std::string& self() const { return self_; }

  Words etforge(const std::string& command, Words arguments) const;
  // These three clear out() before each run.
  Job into_empty_folder(Words command) const;
  Job generating(Words arguments) const;
  Job writing(const std::string& job, std::size_t files, std::size_t size) const;
  // What the job leaves in out().
  Output run_once(const Job& job) const;

  // Unpacks big-1 of the reference data, or says that it is skipped.
  std::optional<Recording> big_recording() const;

 private:
  TemporaryFolder folder_;
  std::string self_ = std::filesystem::read_symlink("/proc/self/exe").string();
};

Path shared_dir();
Words with_settings(Words words, const Words& settings);

// The target is `most` times the baseline, plus `allowance` seconds.
void row(std::string_view what, double ours, double baseline, double most, double allowance = 0);
void memory(const Cost& cost, double most_megabytes);

}  // namespace etforge::bench
