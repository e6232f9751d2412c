// Finds which GPU events are the transfer of each call.
#pragma once

#include <vector>

#include "etforge/converter/pytorch/passes/run.h"

namespace etforge::pytorch {

inline void attach(Run& run, Index call, Index activity) {
  run.calls[call].activity = activity;
  run.activities[activity].calls.push_back(call);
}

// `call_of` gives the call that each operator is part of. A transfer kernel outside any call gets a
// new call. If the run `has_gloo`, a call with no known back end is assumed to be Gloo's.
void attach_kernels(Run& run, const std::vector<Index>& call_of, bool has_gloo);

}  // namespace etforge::pytorch
