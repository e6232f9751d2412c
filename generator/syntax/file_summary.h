#pragma once

#include <string>
#include <vector>

#include "etforge/generator/syntax/source.h"

namespace etforge::language {

// What a workload file offers to those that import it.
struct FileSummary {
  struct Argument {
    std::string name;
    std::string default_text;  // Empty if it is required.
  };
  struct Definition {
    std::string name;
    std::vector<Argument> arguments;
    std::string comment;  // That directly above it, or else that at the end of its first line.
  };

  std::vector<Definition> functions;  // Those at the top level that do not start with `_`.
  std::vector<std::string> imports;   // Those whose names it passes on.
};

// Throws Error.
FileSummary summarize_file(const Source& source);

}  // namespace etforge::language
