#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace etforge {

// A text file compiled into the executable.
struct EmbeddedFile {
  std::string_view name;  // Its path below the embedded folder, without the suffix.
  std::string_view text;
};

inline const EmbeddedFile* find_embedded(std::span<const EmbeddedFile> files,
                                         std::string_view name) {
  for (const EmbeddedFile& file : files) {
    if (file.name == name) return &file;
  }
  return nullptr;
}

inline std::vector<std::string> names_of(std::span<const EmbeddedFile> files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const EmbeddedFile& file : files) names.emplace_back(file.name);
  return names;
}

}  // namespace etforge
