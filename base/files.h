#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "etforge/base/limits.h"

// Whole-file reads and writes. All throw Error, naming the file and the cause.
namespace etforge {

using Path = std::filesystem::path;

// The file's bytes, unpacked if it is gzip.
std::string read_bytes(const Path& path, const Limits& limits);

// UTF-8 with "\n" line ends, from UTF-8 or UTF-16 with any line ends and byte-order mark.
// `name` is for messages.
std::string decode_text(std::string_view bytes, std::string_view name);

std::string read_text(const Path& path, const Limits& limits);

// Creates or replaces a file, and writes it from start to end. Messages name `shown_as`.
class OutputFile {
 public:
  OutputFile(const Path& path, Path shown_as, bool executable = false);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes) const;
  // Only this shows that all was written: network file systems report a full disk here.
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

// These never throw: what cannot be seen does not exist.
bool is_file(const Path& path);
bool is_folder(const Path& path);

}  // namespace etforge
