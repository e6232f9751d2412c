#include "etforge/cli/commands/vocabulary.h"

#include <algorithm>
#include <array>

#include "etforge/analysis/explanation.h"
#include "etforge/api/commands/list.h"
#include "etforge/cli/commands/commands.h"
#include "etforge/collectives/library.h"
#include "etforge/driver/prepare.h"
#include "etforge/driver/simulate.h"
#include "etforge/input/identify.h"
#include "etforge/serving/request_router.h"
#include "etforge/system/fabric_file.h"
#include "etforge/system/stack_file.h"
#include "etforge/system/system_file.h"

namespace etforge::cli {
namespace {

// `word` is what help calls a value or an operand, so a new flag that uses one of these needs
// nothing here.
Choices choices_for(std::string_view word) {
  using enum Choices::More;
  if (word.starts_with("INPUT") || word == "MODEL" || word == "A B") return {"workloads", kFiles};
  if (word.starts_with("FILE") || word == "PATH") return {"", kFiles};
  if (word.starts_with("NAME=VALUE")) return {"", kParameters};
  if (word.ends_with("ALGORITHM")) return {"algorithms"};
  if (word == "[NAME]") return {"names", kFiles};
  if (word == "DIR") return {"", kFolders};
  if (word == "SYSTEM") return {"systems", kFiles};
  if (word == "STACK") return {"stacks", kFiles};
  if (word == "FABRIC") return {"fabrics", kFiles};
  if (word == "WHERE") return {"placements", kFiles};
  if (word == "ENGINE") return {"engines"};
  if (word == "TARGET") return {"targets"};
  if (word == "RULE") return {"routers"};
  if (word == "WHAT") return {"sums"};
  if (word == "SHELL") return {"shells"};
  return {};
}

std::vector<WordList> word_lists() {
  std::vector<std::string> workloads = runnable_workloads();
  std::ranges::move(api::bundled_workloads_in("examples"), std::back_inserter(workloads));
  const Limits limits;
  return {{"workloads", std::move(workloads)},
          {"names", api::listed_names()},
          {"systems", names_of(bundled_systems())},
          {"stacks", names_of(bundled_stacks())},
          {"fabrics", names_of(bundled_fabrics())},
          {"algorithms", AlgorithmLibrary(limits).names()},
          {"engines", all_names<EngineKind>(kEngineKinds)},
          {"targets", all_names<Target>(kTargets)},
          {"placements", {"packed", "random"}},
          {"routers", all_names<serving::Router>(serving::kRouters)},
          {"sums", all_names<Grouping>(kGroupings)},
          {"shells", {"bash", "zsh"}}};
}

}  // namespace

std::string_view Choices::more_name() const {
  static constexpr std::array<std::string_view, 4> kNames = {"nothing", "files", "folders",
                                                             "parameters"};
  return kNames.at(static_cast<std::size_t>(more));
}

Vocabulary etforge_vocabulary() {
  Vocabulary vocabulary{.lists = word_lists()};
  for (const Command& command : etforge_commands()) {
    Vocabulary::Verb verb{word_of(command), std::string(command.summary),
                          choices_for(command.operands)};
    const api::Call call = call_of(command);
    ProgramFlags common;
    for (const api::Option& option : api::joined({call.options(), common.options()})) {
      Vocabulary::Flag flag{{"--" + std::string(option.name)},
                            std::string(option.help),
                            std::string(option.value),
                            choices_for(option.value)};
      if (option.letter != 0) flag.spellings.push_back(std::string("-") + option.letter);
      verb.flags.push_back(std::move(flag));
    }
    vocabulary.commands.push_back(std::move(verb));
  }
  return vocabulary;
}

}  // namespace etforge::cli
