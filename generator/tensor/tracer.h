#pragma once

#include <optional>

#include "etforge/generator/tensor/recording.h"
#include "etforge/generator/values/operators.h"

namespace etforge::language {

// What one evaluation knows of tensors.
class Tracer {
 public:
  Tracer(RankView& view, Placement::Note note) : placement(view, std::move(note)) {}

  // Throws Error unless a tape is being recorded.
  Recording& current() {
    if (!recording) {
      throw Error(code::kBadTensor, "operators on tensors belong inside a tape",
                  "wrap them in `tape { ... }`, or in a block that is given to run()");
    }
    return *recording;
  }

  Placement placement;
  std::uint64_t next_id = 0;
  std::optional<Recording> recording;
};

// From the arguments of built-in functions. `what` names the value in messages.
std::vector<Dim> to_dims(const Value& list, std::string_view what, Budget& budget);
const Tensor& to_tensor(const Value& value, std::string_view what);

}  // namespace etforge::language
