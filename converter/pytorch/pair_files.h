// Which files are recordings, and which rank each is of.
#pragma once

#include <optional>
#include <vector>

#include "etforge/base/files.h"
#include "etforge/converter/pytorch/run.h"

namespace etforge::pytorch {

// A recording is a host, Kineto or linked trace, plain or gzipped. A file that is named as JSON but
// is empty or cannot be read may have been one.
enum class Content : std::uint8_t { kOther, kRecording, kLost };
// Never throws.
Content content_of(const Path& file);
bool has_json_suffix(const Path& file);

// One run for each rank, by rising rank, with only its files set. A rank that has several device
// traces gets the one with `step`. Throws Error if the files do not make one job.
std::vector<Run> pair_files(const std::vector<RecordedFile>& files,
                            std::optional<std::uint64_t> step, Ledger& ledger);

}  // namespace etforge::pytorch
