// A file is cut where records seem to start, and simdjson parses the pieces in parallel. A careful
// scanner follows in order; it takes the header and any piece that failed, and it alone decides
// whether a cut was right. A half-written record is lost, and a file that just stops keeps what was
// written.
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
  // Called for each piece, with its bytes on disk and the memory that its records keep. It may
  // throw to cancel the work.
  std::function<void(std::uint64_t read, std::uint64_t kept)> on_piece;
};

// Reads a host, Kineto or linked trace, plain or gzipped, in parallel pieces, so the whole text is
// never in memory. Damage loses only the record that it is in. Throws Error for other files.
RecordedFile read_records(const std::string& path, const RecordOptions& options);

}  // namespace etforge::pytorch
