// Works out which rank each recorded file belongs to.
#pragma once

#include <optional>
#include <vector>

#include "etforge/converter/pytorch/passes/run.h"

namespace etforge::pytorch {

// One run for each rank, by rising rank, with only its files set. A rank that has several device
// traces gets the one with `step`. Throws Error if the files do not make one job.
std::vector<Run> pair_files(const std::vector<RecordedFile>& files,
                            std::optional<std::uint64_t> step, ImportStatistics& statistics);

}  // namespace etforge::pytorch
