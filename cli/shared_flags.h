#pragma once

#include <algorithm>

#include "etforge/base/suggest.h"
#include "etforge/cli/command.h"
#include "etforge/input/input.h"

// What the commands that take an INPUT have in common.
namespace etforge::cli {

inline constexpr std::string_view kInputHelp =
    "INPUT is a bundled workload or model, a .workload file, a Hugging Face config.json, a\n"
    "recorded PyTorch run, an ASTRA-sim 1.0 text workload, a FlexFlow graph, or Chakra traces:\n"
    "a folder, a prefix, one file or JSON.";

// `own`, and then the flags that describe the job and its system.
Flags with_input_flags(Flags own);

InputOptions input_options(const Arguments& arguments, Console& console);
// Also shows what the workload printed.
Input load_input(const Arguments& arguments, const InputOptions& options, Console& console);
void report_loading(Input& input, Console& console);
// Empty if the flag is not given, or says `all`.
std::optional<RankSet> ranks_of(const Arguments& arguments, std::string_view flag);
void check_ranks(const std::optional<RankSet>& ranks, std::string_view flag, Rank num_npus);
// The value of a flag that names one of the first `count` enumerators.
template <typename Enum>
Enum choice_of(const Arguments& arguments, std::string_view flag, unsigned count, Enum fallback) {
  std::string name = arguments.text(flag).value_or(std::string(name_of(fallback)));
  std::ranges::replace(name, '_', '-');
  if (const std::optional<Enum> found = find_by_name<Enum>(name, count)) return *found;
  throw Error(code::kUsage, "unknown " + std::string(flag) + " `" + name + "`",
              suggest_or_list(name, all_names<Enum>(count)));
}

inline Target target_of(const Arguments& arguments, Target fallback) {
  return choice_of(arguments, "target", kTargets, fallback);
}

}  // namespace etforge::cli
