// The cases of Chakra's old generators, in workloads/old_generators/. They differ from the
// originals in these ways:
// - Cycles are written as microseconds, and ids start at 0 in every file.
// - Every collective has `involved_dim`, and waits for the collective before it.
// - The pipeline's tags are cut to 31 bits, which matters from 512 NPUs on.
#pragma once

#include <string>
#include <vector>

#include "etforge/base/settings.h"

namespace etforge {

// A case of Chakra's C++ generator of 2023 or of its Python one, as a bundled workload.
struct OldCase {
  std::string name;
  std::string workload;
  Settings settings;
  std::string flaw;  // What it lacks on purpose, if anything.
};

// The Python generator's flags. The C++ one had none for these.
struct OldDefaults {
  std::uint64_t runtime = 5;
  std::uint64_t tensor_size = 1024;
  std::uint64_t comm_size = 65536;
};

std::vector<OldCase> old_cases(const OldDefaults& defaults);

}  // namespace etforge
