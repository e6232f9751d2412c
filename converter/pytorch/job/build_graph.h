#pragma once

#include "etforge/converter/pytorch/job/groups.h"
#include "etforge/trace/graph.h"

namespace etforge::pytorch {

// The graph of a run whose calls are matched. It begins `offset` after the job's first rank.
Graph build_graph(const Job& job, Run& run, Nanoseconds offset);

}  // namespace etforge::pytorch
