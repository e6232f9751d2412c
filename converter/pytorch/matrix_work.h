// The FLOPs and bytes of matrix products, attention and convolutions, from their shapes.
#pragma once

#include <optional>
#include <string_view>

#include "etforge/trace/annotations.h"

namespace etforge::pytorch {

class Arguments;

struct MatrixWork {
  Flops flops = 0;
  Bytes bytes = 0;
  Annotations notes;  // Its class, dtype and shape.
};

bool is_matrix_operator(std::string_view name);

// Empty if the shapes were not recorded.
std::optional<MatrixWork> matrix_work(std::string_view name, const Arguments& arguments);

}  // namespace etforge::pytorch
