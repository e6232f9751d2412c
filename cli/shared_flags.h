#pragma once

#include "etforge/cli/command.h"
#include "etforge/input/input.h"

// What the commands that take an INPUT have in common.
namespace etforge::cli {

inline constexpr std::string_view kInputHelp =
    "INPUT is a bundled workload or model, a .workload file, a Hugging Face config.json, or\n"
    "Chakra traces: a folder, a prefix or one file.";

// `own`, and then the flags that describe the job and its system.
Flags with_input_flags(Flags own);

InputOptions input_options(const Arguments& arguments, Console& console);
// Also shows what the workload printed.
Input load_input(const Arguments& arguments, const InputOptions& options, Console& console);
Target target_of(const Arguments& arguments, Target fallback);

}  // namespace etforge::cli
