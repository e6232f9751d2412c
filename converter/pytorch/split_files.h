// Splits files that hold the events of more than one NPU.
#pragma once

#include <cstdint>
#include <vector>

#include "etforge/converter/pytorch/records/records.h"

namespace etforge::pytorch {

// One file for each rank that was merged into this one, with that rank in its header; or just the
// file. Throws Error if they are not the ranks of one job.
std::vector<RecordedFile> split_ranks(RecordedFile file);

// The devices on which the file has kernels, rising.
std::vector<std::int64_t> gpus_of(const RecordedFile& file);

}  // namespace etforge::pytorch
