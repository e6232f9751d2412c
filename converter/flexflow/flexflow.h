// FlexFlow's task graphs as traces.
// - A transfer becomes a send and a receive, both with the task's id and with a tag of their own.
//   One that stays on its NPU becomes compute of no duration, with a warning.
// - An edge between tasks that share no NPU is carried by an added transfer of 0 bytes, with a
//   warning.
// - The highest NPU named decides how many there are. With a larger `--num_npus` the rest are idle.
#pragma once

#include "etforge/converter/common/foreign.h"

namespace etforge {

// A FlexFlow task graph whose labels name devices and sizes, as a graph for each NPU.
// docs/text-workloads.md has the format. Throws Error.
ForeignSet convert_flexflow(const ForeignText& file, const ForeignOptions& options);

}  // namespace etforge
