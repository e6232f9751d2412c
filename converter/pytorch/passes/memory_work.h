// The bytes that an operator moves if it passes once over its tensors.
//
// A GPU kernel of a norm, softmax, dropout or elementwise operator gets a `tensor_size` too: the
// operator's inputs, and an output as large as the largest. Lookups and autograd's own functions
// get none, since their inputs do not tell.
#pragma once

#include <string_view>

#include "etforge/converter/pytorch/records/records.h"

namespace etforge::pytorch {

// Counts the inputs, plus an output as large as the largest input, as the bundled models do.
// Returns 0 if the shapes were not recorded, or if this rule does not fit the operator.
Bytes streamed_bytes(const Record& record);

}  // namespace etforge::pytorch
