#pragma once

#include <span>
#include <string>
#include <vector>

#include "etforge/cli/command.h"

namespace etforge::cli {

std::span<const Command> etforge_commands();

// "verify" for `etforge verify`.
std::string word_of(const Command& command);
api::Call call_of(const Command& command);

// The program `etforge`. Returns its exit status.
int run_etforge(const std::vector<std::string>& words);

}  // namespace etforge::cli
