#pragma once

#include "etforge/converter/pytorch/job/groups.h"
#include "etforge/trace/graph.h"

namespace etforge::pytorch {

// Builds the graph of a run whose calls are matched. It starts `offset` after the earliest rank.
Graph build_graph(const Job& job, Run& run, Nanoseconds offset);

}  // namespace etforge::pytorch
