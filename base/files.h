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

// Decodes UTF-8 or UTF-16, with any line ends and byte-order mark, to UTF-8 with "\n" line ends.
// Error messages call the file `name`.
std::string decode_text(std::string_view bytes, std::string_view name);

std::string read_text(const Path& path, const Limits& limits);

// These never throw, and return false for a path that cannot be examined.
bool is_file(const Path& path);
bool is_folder(const Path& path);

}  // namespace etforge
