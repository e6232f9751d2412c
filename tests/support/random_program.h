#pragma once

#include <cstdint>
#include <string>

#include "etforge/input/input.h"

namespace etforge::test {

// A small workload that uses most of the language, with a network that its mesh may straddle.
struct RandomProgram {
  std::string text;
  InputOptions options;
};

// The program can run to its end, unless `with_fault`: then a few ranks do something of their own.
RandomProgram random_program(std::uint64_t seed, bool with_fault = false);

}  // namespace etforge::test
