#include "etforge/cli/programs.h"

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/cli/command.h"
#include "etforge/cli/table.h"

namespace etforge::cli {
namespace {

std::vector<Command> commands() {
  return {list_command(),  generate_command(), convert_command(), verify_command(),
          stats_command(), simulate_command(), compare_command(), calibrate_command(),
          sweep_command(), prove_command(),    export_command(),  report_command()};
}

std::string word_of(const Command& command) {
  return std::string(command.name.substr(command.name.find(' ') + 1));
}

std::string overview() {
  Table table("ll");
  for (const Command& command : commands())
    table.add({word_of(command), std::string(command.summary)});
  return fmt::format(
      "etforge turns a model or a workload file into verified Chakra traces and a step time.\n\n"
      "Usage: etforge COMMAND [options]\n\nCommands:\n{}\nExample:\n"
      "  etforge generate gpt3_1f1b --num_npus 1024 -o out\n\n"
      "`etforge COMMAND --help` tells more, and `etforge --version` the version.\n",
      table.text());
}

}  // namespace

int run_etforge(const std::vector<std::string>& words) {
  if (words.empty()) {
    std::fputs(overview().c_str(), stderr);
    return kWrongUsage;
  }
  const bool asks_help = words[0] == "help" || words[0] == "--help" || words[0] == "-h";
  if (words[0] == "--version" || (asks_help && words.size() == 1)) {
    std::fputs((asks_help ? overview() : version_text()).c_str(), stdout);
    return kSuccess;
  }
  const std::string& name = words[asks_help ? 1 : 0];
  std::vector<std::string> names;
  for (const Command& command : commands()) {
    names.push_back(word_of(command));
    if (names.back() != name) continue;
    return asks_help ? execute(command, {{"--help"}})
                     : execute(command, std::span(words).subspan(1));
  }
  Console().report(
      {{code::kUsage, fmt::format("unknown command `{}`", name), suggest_or_list(name, names)}});
  return kWrongUsage;
}

int run_timeline_visualizer(const std::vector<std::string>& words) {
  return execute(timeline_visualizer_command(), words);
}

int run_et_converter(const std::vector<std::string>& words) {
  return execute(old_converter_command(), words);
}

int run_chakra_jsonizer(const std::vector<std::string>& words) {
  return execute(old_jsonizer_command(), words);
}

int run_et_visualizer(const std::vector<std::string>& words) {
  return execute(old_visualizer_command(), words);
}

int run_trace_link(const std::vector<std::string>& words) {
  return execute(trace_link_command(), words);
}

int run_et_generator(const std::vector<std::string>& words) {
  const Command generate = generate_command();
  const Command old_generators = old_generators_command();
  Flags either = all_flags(generate);
  for (const Flag& flag : old_generators.flags) {
    if (std::ranges::count(either, flag.name, &Flag::name) == 0) either.push_back(flag);
  }
  try {
    return execute(Arguments(either, words, true).positional().empty() ? old_generators : generate,
                   words);
  } catch (const Error& error) {
    Console().report({error.diagnostic()});
    return kWrongUsage;
  }
}

}  // namespace etforge::cli
