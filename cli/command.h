#pragma once

#include <span>
#include <string>
#include <string_view>

#include "etforge/cli/arguments.h"
#include "etforge/cli/console.h"

namespace etforge::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kWrongUsage = 2;

struct Command {
  std::string_view name;      // "etforge verify"
  std::string_view operands;  // "INPUT"
  std::string_view summary;
  std::string_view details;
  std::string_view examples;
  Flags flags;  // Beyond those of every command.
  // Returns whether it succeeded, or throws Error.
  bool (*run)(const Arguments&, Console&);

  bool replaces_chakra_tool() const { return !name.starts_with("etforge"); }
};

Command list_command();
Command generate_command();
Command convert_command();
Command trace_link_command();
Command verify_command();
Command stats_command();
Command simulate_command();
Command compare_command();
Command calibrate_command();
Command sweep_command();
Command prove_command();
Command export_command();
Command report_command();
Command old_converter_command();
Command old_jsonizer_command();
Command old_visualizer_command();
Command old_generators_command();
Command timeline_visualizer_command();

// Parses the arguments, runs the command and reports its failure. Returns the exit status.
int execute(const Command& command, std::span<const std::string> words);

Flags all_flags(const Command& command);
std::string version_text();

}  // namespace etforge::cli
