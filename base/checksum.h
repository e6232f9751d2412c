#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "etforge/base/files.h"

// Checksums that tell whether content has changed. They are XXH3's, and may be stored.
namespace etforge {

std::uint64_t checksum_of(std::string_view bytes);

// Hashes the file's content, unpacked if it is gzip. Empty if it is unreadable or a pipe.
std::optional<std::uint64_t> checksum_of_file(const Path& file);

class RunningChecksum {
 public:
  RunningChecksum();
  void add(std::string_view bytes);
  std::uint64_t value() const;

 private:
  std::shared_ptr<void> state_;
};

}  // namespace etforge
