#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "etforge/base/files.h"
#include "etforge/base/progress.h"
#include "etforge/base/units.h"

// Running other programs. Everything here throws Error.
namespace etforge {

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const Path& path() const { return path_; }

 private:
  Path path_;
};

enum class ProgramEnd : std::uint8_t { kSucceeded, kFailed, kTimedOut, kNotStarted };

// Runs words[0], found on the PATH, with both its outputs going to the file `output`. It is killed,
// with all that it started, after `timeout` or if `progress` throws.
ProgramEnd run_program(std::vector<std::string> words, const Path& output, Nanoseconds timeout,
                       const Progress& progress);

// Starts words[0] in the background and discards its output. Returns false if it cannot start.
bool start_in_background(std::vector<std::string> words);

}  // namespace etforge
