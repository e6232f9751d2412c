// What each kind of record says about a communication call. Each function fills in only what the
// call still lacks, so they are applied in order of trust.
#pragma once

#include <string_view>

#include "etforge/converter/pytorch/passes/run.h"
#include "etforge/converter/pytorch/records/arguments.h"

namespace etforge::pytorch {

// From any spelling in a name: "c10d::_allgather_base_", "nccl:all_reduce",
// "ncclDevKernel_Reduce_Sum".
void learn_kind(std::string_view name, Call& call);

void learn_from_operator(std::string_view name, const Arguments& arguments, Call& call);
void learn_from_library(const OperatorRow& row, const Arguments& arguments, Call& call);
// What its name and its row say, as the last resort.
void learn_from_kernel(std::string_view name, const OperatorRow& row, Call& call);
void learn_from_functional(const Arguments& arguments, Call& call);
void learn_from_label(std::string_view name, const Arguments& arguments, Call& call);

// A `record_param_comms` of either trace, or a kernel, which has the same `args`. Returns the name
// that it gives the call; empty if it gives none.
std::string learn_from_record(const Arguments& arguments, Call& call);

}  // namespace etforge::pytorch
