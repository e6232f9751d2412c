#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "etforge/base/limits.h"

// Whole-file reads. All throw Error, naming the file and the cause.
namespace etforge {

using Path = std::filesystem::path;

// The file's bytes, unpacked if it is gzip.
std::string read_bytes(const Path& path, const Limits& limits);

struct ByteOrderMark {
  const char* encoding = nullptr;  // ICU's name. It is null without a mark, which means UTF-8.
  int size = 0;

  bool is_utf8() const { return !encoding || std::string_view(encoding) == "UTF-8"; }
};
ByteOrderMark byte_order_mark(std::string_view bytes);

// UTF-8 with "\n" line ends, from UTF-8 or the encoding that a byte-order mark names, with any line
// ends. `name` is for messages.
std::string decode_text(std::string_view bytes, std::string_view name);

std::string read_text(const Path& path, const Limits& limits);

// The start of a file as UTF-8, for telling what it is. Each "\r" becomes "\n". Invalid characters
// are replaced and zeros dropped, so that a badly saved file reaches its reader, which names the
// fault.
std::string read_start(const Path& path, std::size_t bytes);

// These never throw: what cannot be seen does not exist.
bool is_file(const Path& path);
bool is_folder(const Path& path);

}  // namespace etforge
