#include "etforge/cli/command.h"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/base/version.h"
#include "etforge/cli/table.h"
#include "etforge/driver/manifest.h"

namespace etforge::cli {
namespace {

std::string help_text(const Command& command) {
  Table flags("ll");
  for (const Flag& flag : all_flags(command)) {
    const std::string letter = flag.letter == 0 ? "" : fmt::format("-{}, ", flag.letter);
    flags.add({fmt::format("{}--{} {}", letter, flag.name, flag.value), std::string(flag.help)});
  }
  return fmt::format("{}\n\nUsage: {} {} [options]\n\n{}\n\nExamples:\n{}\n\nOptions:\n{}",
                     command.summary, command.name, command.operands, command.details,
                     command.examples, flags.text());
}

int fail(Console& console, Diagnostic diagnostic, const Command& command) {
  const bool is_usage = diagnostic.code == code::kUsage;
  if (is_usage && diagnostic.hint.empty())
    diagnostic.hint = fmt::format("see `{} --help`", command.name);
  console.report({std::move(diagnostic)});
  return is_usage ? kWrongUsage : kFailure;
}

}  // namespace

std::string version_text() { return fmt::format("etforge {}\n", tool_version()); }

Flags all_flags(const Command& command) {
  Flags flags = command.flags;
  flags.insert(flags.end(), {{"json", "", "Write one JSON document to standard output"},
                             {"strict", "", "Make warnings errors"},
                             {"quiet", "", "Show only errors and the result", 'q'},
                             {"threads", "N", "Use at most N threads (default: one for each core)"},
                             {"version", "", "Show the version"},
                             {"help", "", "Show this", 'h'}});
  return flags;
}

int execute(const Command& command, std::span<const std::string> words) {
  constexpr std::uint64_t kMostThreads = 1024;
  // A limit on file size then fails the write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  // If the caller has left it ignored, the status of ASTRA-sim and Graphviz would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  Console console;
  int status = kSuccess;
  try {
    // Words that cannot be parsed get their JSON document too.
    console.set_mode({.json = std::ranges::count(words, "--json") > 0});
    const Arguments arguments(all_flags(command), words, command.replaces_chakra_tool());
    if (arguments.has("help") || arguments.has("version")) {
      Console().result(arguments.has("help") ? help_text(command) : version_text(), {});
      return kSuccess;
    }
    console.set_mode({arguments.has("json"), arguments.has("quiet"), arguments.has("strict")});
    with_threads(arguments.number("threads", 1, kMostThreads).value_or(0), [&] {
      if (!command.run(arguments, console)) status = kFailure;
    });
  } catch (const Error& error) {
    status = fail(console, error.diagnostic(), command);
  } catch (const std::bad_alloc&) {
    status = fail(console, {code::kLimit, "out of memory"}, command);
  } catch (const std::exception& error) {
    status = fail(console, {code::kInternal, error.what()}, command);
  }
  try {
    // A command that failed before its result still owes a JSON document.
    console.result("", Json::object());
  } catch (const Error& error) {
    status = fail(console, error.diagnostic(), command);
  }
  InterruptScope::pass_on();
  return status;
}

}  // namespace etforge::cli
