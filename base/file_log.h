#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "etforge/base/files.h"

namespace etforge {

// The files that a run reads and those that it is to write, which must not be the same. It is safe
// to use from several threads.
class FileLog {
 public:
  // `outer` also hears of each file that is read.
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

// For a file that is read without read_text() or read_bytes(), which tell the log themselves.
void note_read(const Path& file, const Limits& limits);

// The same limits, for a look at a file that may turn out to be no input.
Limits without_log(Limits limits);

}  // namespace etforge
