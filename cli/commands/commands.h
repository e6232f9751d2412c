#pragma once

#include <span>
#include <string>
#include <vector>

#include "etforge/cli/command.h"

namespace etforge::cli {

std::span<const Command> etforge_commands();

// The program `etforge`. Returns its exit status.
int run_etforge(const std::vector<std::string>& words);

}  // namespace etforge::cli
