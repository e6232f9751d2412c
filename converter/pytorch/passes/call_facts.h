// What each kind of record says about a communication call. Each function fills in only what the
// call still lacks, so they are applied in order of trust.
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
