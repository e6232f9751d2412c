// Turns collectives into sends, receives and reductions.
//
// A member takes its steps in order. All that it sends to one peer in a step is one message, and
// what it must add is one compute node that moves three times those bytes. That node needs the
// device, so it waits for a running kernel. A slice's send waits until the slice before has sent
// all of that phase's sums, or copies, to that peer. Chunks round up to whole bytes, and recorded
// durations give way to modelled ones. Members that do the same share a graph; in a tree each has
// its own.
//
// With an algorithm for each dimension, an all-reduce scatters outwards, reduces in the outermost
// and gathers inwards. A group that is no product of parts of dimensions takes its outermost one's.
// A barrier is the smallest all-reduce.
//
// A flat ring leaves each server through one link, whereas NCCL runs several. A plan runs as such
// channels if members send to several peers a step, and each move passes on just what one move of
// the step before brought. Each move is then a message that waits only for its data, with four in
// flight on each channel.
//
// The interpreter only marks a collective with its algorithm's name, so this one pass expands
// workloads and recordings alike.
#pragma once

#include <functional>

#include "etforge/collectives/library.h"
#include "etforge/collectives/uses.h"
#include "etforge/trace/folding.h"

namespace etforge {

// The set must not be lowered. Throws Error, also if its ranks do not fit together.
TraceSet expand_collectives(TraceSet set, const ExpansionRules& rules, AlgorithmLibrary& library,
                            const std::function<Shape()>& shape, const FoldOptions& folding);

}  // namespace etforge
