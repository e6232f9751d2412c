#include "etforge/cli/command.h"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "etforge/api/text/table.h"
#include "etforge/base/parallel.h"
#include "etforge/base/version.h"
#include "etforge/cli/command_line.h"
#include "etforge/cli/console.h"
#include "etforge/cli/interrupts.h"

namespace etforge::cli {
namespace {

std::string help_text(const Command& command, const api::Options& options) {
  api::Table table("ll");
  for (const api::Option& option : options) {
    const std::string letter = option.letter == 0 ? "" : fmt::format("-{}, ", option.letter);
    table.add(
        {fmt::format("{}--{} {}", letter, option.name, option.value), std::string(option.help)});
  }
  return fmt::format("{}\n\nUsage: {} {} [options]\n\n{}\n\nExamples:\n{}\n\nOptions:\n{}",
                     command.summary, command.name, command.operands, command.details,
                     command.examples, table.text());
}

Diagnostic with_usage_hint(Diagnostic finding, const Command& command) {
  if (finding.code == code::kUsage && finding.hint.empty())
    finding.hint = fmt::format("see `{} --help`", command.name);
  return finding;
}

api::Result run_call(const Command& command, const api::Call& call, Console& console) {
  // A limit on file size then fails the write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  // If the caller has left it ignored, the status of ASTRA-sim and Graphviz would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  api::Context& context = call.context();
  context.cancelled = &interrupt_flag();
  context.on_writing = catch_interrupts;
  context.on_note = std::bind_front(&Console::note, &console);
  context.on_progress = std::bind_front(&Console::show_progress, &console);
  context.on_finding = [&](const Diagnostic& finding) {
    console.report(with_usage_hint(finding, command));
  };
  const std::shared_ptr<void> pool = allow_threads(context.threads);
  return call.run();
}

}  // namespace

std::string version_text() { return fmt::format("etforge {}\n", tool_version()); }

api::Options ProgramFlags::options() {
  return {{"json", "", "Write one JSON document to standard output", &json},
          {"quiet", "", "Show only errors and the result", &quiet, api::Writes::kNo, 'q'},
          {"version", "", "Show the version", &version},
          {"help", "", "Show this", &help, api::Writes::kNo, 'h'}};
}

int execute(const Command& command, const api::Call& call, std::span<const std::string> words) {
  // Words that cannot be parsed get their JSON document too.
  ProgramFlags flags{.json = std::ranges::count(words, "--json") > 0};
  const api::Options options = api::joined({call.options(), flags.options()});
  api::Result result;
  try {
    const CommandLine line = parse_command_line(options, words, command.replaces_chakra_tool());
    if (line.has("help") || line.has("version"))
      return Console().print(line.has("help") ? help_text(command, options) : version_text())
                 ? kSuccess
                 : kFailure;
    if (line.has("per_rank") && !flags.json) throw Error(code::kUsage, "--per_rank needs --json");
    for (const auto& [name, value] : line.flags) api::find_option(options, name).set(value);
    call.inputs().assign(line.operands.begin(), line.operands.end());
    Console console(flags.quiet);
    result = run_call(command, call, console);
  } catch (const Error& error) {
    result.findings = {error.diagnostic()};
    Console().report(with_usage_hint(error.diagnostic(), command));
  }
  for (Diagnostic& finding : result.findings)
    finding = with_usage_hint(std::move(finding), command);
  const bool is_printed = Console().print(flags.json ? result.to_json().dump() : result.text);
  pass_on_interrupt();
  if (result.ok() && is_printed) return kSuccess;
  return std::ranges::count(result.findings, code::kUsage, &Diagnostic::code) > 0 ? kWrongUsage
                                                                                  : kFailure;
}

}  // namespace etforge::cli
