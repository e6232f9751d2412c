#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "etforge/base/files.h"

namespace etforge {

// Tracks the files that a run reads and writes, so that no output overwrites an input. It is safe
// to use from several threads.
class FileLog {
 public:
  // Each read is also reported to `outer`.
  explicit FileLog(std::shared_ptr<FileLog> outer = nullptr) : outer_(std::move(outer)) {}

  // Each throws Error if the file is both read and written, under whatever names.
  void note_read(const Path& file);
  void note_output(const Path& file);

  std::vector<Path> files_read() const;

 private:
  std::shared_ptr<FileLog> outer_;
  mutable std::mutex mutex_;
  std::set<std::string> read_;
  std::vector<Path> outputs_;
};

// Logs a read that bypasses read_text() and read_bytes(), which log their own.
void note_read(const Path& file, const Limits& limits);

// Returns `limits` without its file log, for probing a file that may not be an input.
Limits without_log(Limits limits);

}  // namespace etforge
