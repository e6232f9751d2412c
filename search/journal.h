// Trials on disk, a line of JSON each, so that a sweep can stop, resume and be shared out.
//
// A journal has a line of JSON for each result, with `format_version` 1, `set`, the keys of a
// result and its `work` towards the budget; one with `retry`, such as a time-out, is tried again,
// as is a damaged one.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "etforge/base/output/output_file.h"
#include "etforge/base/output/shards.h"
#include "etforge/search/trial.h"

namespace etforge {

// For one thread at a time. Throws Error.
class Journal {
 public:
  // Only trials of the same `job` are read. With an empty `folder` it keeps nothing.
  Journal(Path folder, std::uint64_t job, Shard shard);

  // Returns the trials of all shards and earlier runs, by their settings. Skips a line if it is
  // damaged or of another format version, or if a file that its trial read has changed.
  std::map<std::string, Trial> read() const;
  // `files` are those that the trial read, beyond what job_of() has covered.
  void add(const std::string& settings, const Trial& trial, const std::vector<Path>& files);

 private:
  void write_line(const std::string& line);
  const std::string& checksum(const std::string& file) const;

  Path folder_;
  std::string prefix_;
  Path own_;
  std::optional<OutputFile> file_;
  mutable std::map<std::string, std::string> checksums_;  // Of files, as they were first seen.
};

// Returns a trial's key: its varied settings, and a hash of any system files that they name.
std::string journal_key(const Settings& settings);
// The files that every trial reads, apart from what a workload imports or reads by itself.
std::vector<Path> files_of_job(const std::string& name, const InputOptions& options);
// Hashes everything else that a trial depends on. `files` come from files_of_job().
std::uint64_t job_of(const std::string& name, const InputOptions& options,
                     const SimulationOptions& simulation, const std::vector<Path>& files);

}  // namespace etforge
