#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "etforge/base/diagnostic.h"
#include "etforge/base/embedded_file.h"
#include "etforge/base/files.h"

namespace etforge {

// The files of workloads/, by their paths there without the suffix.
std::span<const EmbeddedFile> bundled_workloads();

// The text of one workload file.
struct Source {
  std::string name;  // As messages show it.
  std::string text;
  Path path;             // Empty unless it is a file on disk.
  bool is_users = true;  // Not if it is bundled or made by etforge.

  static Source read(const Path& path, const Limits& limits);
  static std::optional<Source> bundled(std::string_view name);
};

}  // namespace etforge

namespace etforge::language {

// Bytes of a source.
struct Span {
  std::uint32_t start = 0;
  std::uint32_t end = 0;
};

inline std::string_view text_at(const Source& source, Span span) {
  return std::string_view(source.text).substr(span.start, span.end - span.start);
}

TextLocation locate(const Source& source, Span span);

[[noreturn]] void fail_at(const Source& source, Span span, std::string_view code,
                          std::string message, std::string hint = {});

}  // namespace etforge::language
