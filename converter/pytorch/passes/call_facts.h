// What each kind of record says about a communication call. Each function fills in only what the
// call still lacks, so they are applied in order of trust.
//
// A call's kind, size and group come from its `c10d::` operator, its `record_param_comms` and its
// kernel's arguments; a kernel's name is the last resort. Operators inside one another are one
// call.
// - A call's transfer is the kernels that it launches, whatever their names, or else its copies
//   between devices.
// - A transfer takes as long as its shortest kernel among the members. The others were waiting.
// - An all-gather or reduce-scatter with uneven shares has the size of the whole buffer.
// - Messages are matched in order within their group. Tags count only on the host's back ends, Gloo
//   and MPI.
// - Gloo's `isend` and `irecv` are recorded up to their `wait()`. If that blocked at neither end,
//   the message's time is modelled.
// - Batched calls share one kernel. Messages each get its time, and collectives split it by size.
// - The calls of Gloo, of most libraries, and of NCCL before 2024 do not name their group. It is
//   taken to be one whose members have a like call at the same time; Gloo's worker threads break
//   ties. A host trace alone has only the order, so like calls on two groups may change places.
// - A call that some recorded member lacks, or whose kind nothing gives, becomes plain time, with a
//   warning.
// - If members often seem to end a collective before others start it, their clocks differ, and are
//   shifted.
// - In a CUDA graph's replay, a kernel that serves several kinds is taken for an all-to-all if it
//   is `SendRecv`, and otherwise for an all-reduce.
#pragma once

#include <string_view>

#include "etforge/converter/pytorch/passes/run.h"
#include "etforge/converter/pytorch/records/arguments.h"

namespace etforge::pytorch {

// Reads the kind from a name such as "c10d::_allgather_base_", "nccl:all_reduce" or
// "ncclDevKernel_Reduce_Sum".
void learn_kind(std::string_view name, Call& call);

void learn_from_operator(std::string_view name, const Arguments& arguments, Call& call);
void learn_from_library(const OperatorRow& row, const Arguments& arguments, Call& call);
// Uses the kernel's name and its row in the operator table. This is the last resort.
void learn_from_kernel(std::string_view name, const OperatorRow& row, Call& call);
void learn_from_functional(const Arguments& arguments, Call& call);
void learn_from_label(std::string_view name, const Arguments& arguments, Call& call);

// Reads a `record_param_comms` of either trace, or a kernel, which has the same `args`. Returns the
// collective's name in the record, or an empty string.
std::string learn_from_record(const Arguments& arguments, Call& call);

}  // namespace etforge::pytorch
