#pragma once

#include <string>
#include <vector>

#include "etforge/input/input.h"

// The library's main path, for tests that do not go through the command line.
namespace etforge::test {

Input evaluate(const std::string& program, const InputOptions& options = {});

// As `etforge generate`. Writes only if there is no error.
Diagnostics generate(Input input, const std::string& folder, Target target = Target::kAstraSim,
                     const InputOptions& options = {});

std::vector<std::string> codes_of(const Diagnostics& findings);
std::string rendered(const Diagnostics& findings);

}  // namespace etforge::test
