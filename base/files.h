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

// UTF-8 with "\n" line ends, from UTF-8 or UTF-16 with any line ends and byte-order mark.
// `name` is for messages.
std::string decode_text(std::string_view bytes, std::string_view name);

std::string read_text(const Path& path, const Limits& limits);

// These never throw: what cannot be seen does not exist.
bool is_file(const Path& path);
bool is_folder(const Path& path);

}  // namespace etforge
