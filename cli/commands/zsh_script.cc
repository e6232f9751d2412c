#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/cli/commands/shell_scripts.h"

namespace etforge::cli {
namespace {

constexpr std::string_view kZshOffer = R"sh(
# Offers the words of the list $1, and what $2 names. Options for compadd may come before them.
_etforge_offer() {
  local list=${@[-2]} more=${@[-1]} input=${(Q)line[1]} result=1
  local -a expl names
  names=(${=_etforge_lists[$list]})
  _wanted $list expl $list compadd -a names && result=0
  case $more in
    files) _files && result=0 ;;
    folders) _files -/ && result=0 ;;
    parameters)
      [[ $input == *.workload || " $_etforge_lists[workloads] " == *" $input "* ]] || return 1
      names=($("${program/#\~/$HOME}" list "${input/#\~/$HOME}" 2>/dev/null |
        sed -n 's/^  \([A-Za-z_][A-Za-z0-9_.]*\)  .*/\1/p'))
      _wanted parameters expl parameter compadd -S = -a names && result=0 ;;
  esac
  return result
}
)sh";

constexpr std::string_view kZshDispatch = R"sh(
  if ((CURRENT == 2)) || [[ $words[2] == help && $CURRENT == 3 ]]; then
    ((CURRENT == 2)) && verbs+=('help:Show the help of a command.')
    [[ $PREFIX == -* ]] && verbs=('--help:Show the commands' '--version:Show the version')
    _describe command verbs
    return
  fi
  shift words
  ((CURRENT--))
)sh";

constexpr std::string_view kZshEnd = R"sh(  esac
}

if [[ $funcstack[1] == _etforge && $zsh_eval_context[-1] != file ]]; then
  _etforge "$@"
else
  compdef _etforge etforge
fi
)sh";

// Escapes the characters that have a meaning in a specification for _arguments.
std::string zsh_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == ':' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string zsh_action(const Choices& choices) {
  if (choices.list.empty() && choices.more == Choices::More::kNothing) return " ";
  return fmt::format("_etforge_offer {} {}", choices.list.empty() ? "none" : choices.list,
                     choices.more_name());
}

// The program takes any flag more than once, so each starts with `*`.
std::string zsh_command(const Vocabulary::Verb& command) {
  std::string text = fmt::format("    {}) _arguments -S \\\n", command.name);
  for (const Vocabulary::Flag& flag : command.flags) {
    const std::string help = zsh_escaped(flag.help);
    for (const std::string& spelling : flag.spellings) {
      const std::string specification =
          flag.value.empty()
              ? fmt::format("*{}[{}]", spelling, help)
              : fmt::format("*{}{}[{}]:{}:{}", spelling, spelling.starts_with("--") ? '=' : '+',
                            help, zsh_escaped(flag.value), zsh_action(flag.choices));
      text += fmt::format("      {} \\\n", shell_word(specification));
    }
  }
  return text +
         fmt::format("      {} ;;\n", shell_word("*:operand:" + zsh_action(command.operands)));
}

}  // namespace

std::string zsh_script(const Vocabulary& vocabulary) {
  std::string lists;
  for (const WordList& list : vocabulary.lists)
    lists += fmt::format("    {} '{}'\n", list.name, fmt::join(list.words, " "));
  std::string summaries;
  std::string cases;
  for (const Vocabulary::Verb& command : vocabulary.commands) {
    summaries += fmt::format("    {}\n", shell_word(command.name + ":" + command.summary));
    cases += zsh_command(command);
  }
  return fmt::format(
      "#compdef etforge\n"
      "# Completions of etforge for zsh, as `etforge completions zsh` writes them.\n{}\n"
      "_etforge() {{\n  local program=$words[1]\n  local -a verbs line\n"
      "  local -A _etforge_lists opt_args\n"
      "  _etforge_lists=(\n{}  )\n  verbs=(\n{}  ){}  case $words[1] in\n{}{}",
      kZshOffer, lists, summaries, kZshDispatch, cases, kZshEnd);
}

}  // namespace etforge::cli
