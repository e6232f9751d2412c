// Splits files that hold the events of more than one NPU.
//
// A file with several ranks is split by SGLang's labels such as `[TP01-PP00]`, or else by their
// processes and GPUs. Beside the ranks' own files it is passed over, as is the trace of a server's
// front end. A lone process that drives several GPUs becomes an NPU for each, which has all of the
// host's time and waits for no other. One rank of several that does so stays one NPU, with a
// warning.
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
