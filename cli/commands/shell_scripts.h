#pragma once

#include <string>

#include "etforge/cli/commands/vocabulary.h"

namespace etforge::cli {

// It does not need the package bash-completion.
std::string bash_script(const Vocabulary& vocabulary);

// It works both as a file in $fpath and when it is sourced after compinit.
std::string zsh_script(const Vocabulary& vocabulary);

}  // namespace etforge::cli
