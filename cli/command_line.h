#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/api/options.h"

namespace etforge::cli {

struct CommandLine {
  Settings flags;  // In their order, and by their options' names.
  std::vector<std::string> operands;

  bool has(std::string_view name) const { return find_setting(flags, name) != nullptr; }
};

// `-` and `_` are the same in a flag's name. With `takes_beginnings`, a flag may be cut short as
// long as no other begins so, as in Python's programs. Throws Error with the code `usage`.
CommandLine parse_command_line(const api::Options& options, std::span<const std::string> words,
                               bool takes_beginnings);

}  // namespace etforge::cli
