#pragma once

#include <string_view>

#include "etforge/base/files.h"

// Writing single files. All throw Error, naming the file and the cause.
namespace etforge {

// Creates or replaces a file, and writes it from start to end. Messages name `shown_as`.
class OutputFile {
 public:
  enum class Mode : std::uint8_t { kPlain, kExecutable, kAppend };

  OutputFile(const Path& path, Path shown_as, Mode mode = Mode::kPlain);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes) const;
  // Call this to be sure that all was written: network file systems report a full disk on close.
  void close();

 private:
  [[noreturn]] void fail() const;

  Path shown_as_;
  int file_;
};

// Creates or replaces the file in place; StagedFolder is what makes a write all-or-nothing.
// Messages name `shown_as`.
void write_file(const Path& path, std::string_view bytes, const Path& shown_as,
                bool executable = false);

// Leaves the file as it was unless all of `bytes` can be written.
void replace_file(const Path& path, std::string_view bytes);

}  // namespace etforge
