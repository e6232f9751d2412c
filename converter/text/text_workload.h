// An update follows each collective of its layer that moves data, forward ones too. It is a compute
// node on the stream `update`, and what waited for the collective waits for it.
//
// SimAI's dialect leaves out a collective of 0 bytes, and makes a transformer's weight gradient
// wait for the input gradient's collective. ALLREDUCEALLTOALL is an all-reduce and then an
// all-to-all, each of the size given: ASTRA-sim's first release started both but never set the
// second's size.
//
// The dialect `chakra` gives the names, order, edges, durations and sizes of Chakra's converter,
// apart from these:
// - `NONE` is no node, where Chakra writes an all-reduce of 0 bytes.
// - The hybrids' collectives have their groups, where Chakra's have run over all NPUs since 2024.
// - Ids start at 0 in every file.
// - A file with fewer layers than it says, or with a column too many, is an error.
// For DLRM, that dialect also has the converter's edges: F of layer b already waits for f of layer
// 0, and the enhanced kind waits for g.
#pragma once

#include "etforge/converter/common/foreign.h"

namespace etforge {

// An ASTRA-sim 1.0 workload file, as one graph that all ranks share. docs/text-workloads.md has the
// schedules and parameters. Throws Error.
ForeignSet convert_text_workload(const ForeignText& file, const ForeignOptions& options);

}  // namespace etforge
