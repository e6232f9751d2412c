#pragma once

#include <span>
#include <string>
#include <string_view>

#include "etforge/api/call.h"

namespace etforge::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kWrongUsage = 2;

// What `--help` says of a command, apart from its options.
struct Command {
  std::string_view name;      // "etforge verify"
  std::string_view operands;  // "INPUT"
  std::string_view summary;
  std::string_view details;
  std::string_view examples;

  bool replaces_chakra_tool() const { return !name.starts_with("etforge"); }
};

// The options that every program has beside those of its call.
struct ProgramFlags {
  bool json = false;
  bool quiet = false;
  bool version = false;
  bool help = false;

  api::Options options();
};

// Fills in the call from the words, runs it, and prints what it gives. Returns the exit status.
int execute(const Command& command, const api::Call& call, std::span<const std::string> words);

std::string version_text();

}  // namespace etforge::cli
