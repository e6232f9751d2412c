#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "etforge/base/limits.h"
#include "etforge/converter/pytorch/records/records.h"

namespace etforge::pytorch {

struct RecordOptions {
  ParseOptions parse;
  Limits limits;
  // Told of each further piece: its share of the file's size on disk, and the memory that it keeps.
  // It may throw to stop the work.
  std::function<void(std::uint64_t read, std::uint64_t kept)> on_piece;
};

// Reads a host, Kineto or linked trace, plain or gzipped, in pieces and on all threads; the text is
// never held whole. Damage costs the record that it is in. Throws Error if it is no such file.
RecordedFile read_records(const std::string& path, const RecordOptions& options);

}  // namespace etforge::pytorch
