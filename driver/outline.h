// Preparing a set as an outline, so that its memory does not grow with its ranks.
#pragma once

#include "etforge/driver/prepare.h"

namespace etforge {

// Models the durations of a verified set, and puts slow ranks and jitter into them. A large set
// whose ranks then all differ becomes an outline if that is allowed, unless the target needs every
// rank's own graph.
void give_durations(TraceSet& set, const Platform& platform, Target target, const Limits& limits,
                    bool allows_outline);

// The outline of a lowered set. `originals` says where each of its nodes is in `source`.
Outline lowered_outline(TraceSet source, const TraceSet& lowered,
                        std::vector<std::vector<NodeIndex>> originals);

}  // namespace etforge
