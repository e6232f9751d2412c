// The bytes that an operator moves if it passes once over its tensors.
#pragma once

#include <string_view>

#include "etforge/converter/pytorch/records/records.h"

namespace etforge::pytorch {

// Its inputs, and an output as large as the largest of them, as the bundled models count. 0 if the
// shapes were not recorded, or if the operator is known not to move just that.
Bytes streamed_bytes(const Record& record);

}  // namespace etforge::pytorch
