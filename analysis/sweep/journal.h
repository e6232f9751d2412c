// Trials on disk, a line of JSON each, so that a sweep can stop, resume and be shared out.
#pragma once

#include <fstream>
#include <map>
#include <string>

#include "etforge/analysis/sweep/trial.h"
#include "etforge/base/shards.h"

namespace etforge {

// For one thread at a time. Throws Error.
class Journal {
 public:
  // Only trials of the same `job` are read. With an empty `folder` it keeps nothing.
  Journal(Path folder, std::uint64_t job, Shard shard);

  // Those of all shards and earlier runs, by their settings. A line that is damaged or of
  // another format version is passed over.
  std::map<std::string, Trial> read() const;
  void add(const std::string& settings, const Trial& trial);

 private:
  void write_line(const std::string& line);

  Path folder_;
  std::string prefix_;
  Path own_;
  std::ofstream file_;
};

// Tells apart the settings that vary, and the content of a system that they name.
std::string journal_key(const Settings& settings);
// Tells apart all else that a trial depends on.
std::uint64_t job_of(const std::string& name, const InputOptions& options,
                     const SimulationOptions& simulation);

}  // namespace etforge
