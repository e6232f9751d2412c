#include "etforge/cli/commands/commands.h"

#include <cstdio>

#include <fmt/format.h>

#include "etforge/api/text/table.h"
#include "etforge/base/suggest.h"
#include "etforge/cli/commands/completions.h"
#include "etforge/cli/console.h"

namespace etforge::cli {
namespace {

std::string overview() {
  api::Table table("ll");
  for (const Command& command : etforge_commands())
    table.add({word_of(command), std::string(command.summary)});
  return fmt::format(
      "etforge turns a model or a workload file into verified Chakra traces and a step time.\n\n"
      "Usage: etforge COMMAND [options]\n\nCommands:\n{}\nExample:\n"
      "  etforge generate gpt3_1f1b --num_npus 1024 -o out\n\n"
      "`etforge COMMAND --help` tells more, and `etforge --version` the version.\n",
      table.text());
}

}  // namespace

std::string word_of(const Command& command) {
  return std::string(command.name.substr(command.name.find(' ') + 1));
}

api::Call call_of(const Command& command) {
  const std::string word = word_of(command);
  return word == "completions" ? completions_call() : api::Call::named(word);
}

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
  for (const Command& command : etforge_commands()) {
    names.push_back(word_of(command));
    if (names.back() != name) continue;
    const api::Call call = call_of(command);
    return asks_help ? execute(command, call, {{"--help"}})
                     : execute(command, call, std::span(words).subspan(1));
  }
  Console().report(
      {code::kUsage, fmt::format("unknown command `{}`", name), suggest_or_list(name, names)});
  return kWrongUsage;
}

}  // namespace etforge::cli
