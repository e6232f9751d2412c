#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/cli/commands/shell_scripts.h"

namespace etforge::cli {
namespace {

constexpr std::string_view kBashLogic = R"sh(
# Adds the words of the list $1, and then what $2 names, as far as they start with $cur.
_etforge_offer() {
  local word kind=-f
  for word in $(_etforge_words "$1"); do
    [[ $word == "$cur"* ]] && COMPREPLY+=("$word")
  done
  case $2 in
    files | folders)
      [[ $2 == folders ]] && kind=-d
      while IFS= read -r word; do
        COMPREPLY+=("$word")
        compopt -o filenames 2>/dev/null
      done < <(compgen $kind -- "$cur") ;;
    parameters)
      [[ $input == *.workload || " $(_etforge_words workloads) " == *" $input "* ]] || return 0
      compopt -o nospace 2>/dev/null
      for word in $("${COMP_WORDS[0]/#\~/$HOME}" list "${input/#\~/$HOME}" 2>/dev/null |
        sed -n 's/^  \([A-Za-z_][A-Za-z0-9_.]*\)  .*/\1=/p'); do
        [[ $word == "$cur"* ]] && COMPREPLY+=("$word")
      done ;;
  esac
  return 0
}

_etforge() {
  local cur=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} input='' flag='' i word
  local flags list more
  COMPREPLY=()
  if ((COMP_CWORD == 1)) || [[ $command == help && $COMP_CWORD == 2 ]]; then
    _etforge_offer commands nothing
    ((COMP_CWORD == 1)) && _etforge_offer starts nothing
    return 0
  fi

  # Bash makes each `=` and `:` a word. After this loop, $flag is the one whose value comes next.
  for ((i = 2; i < COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]}
    if [[ $word == [=:] ]]; then
      [[ ${COMP_WORDS[i - 1]} == "$flag" ]] || flag=none
    elif [[ -n $flag ]]; then
      flag=
    elif [[ $word == -* ]]; then
      _etforge_describe "$command" "$word" && flag=$word
    elif [[ -z $input ]]; then
      input=$word
    fi
  done
  if [[ $cur == [=:] ]]; then
    [[ -n $flag ]] || return 0
    cur=
  fi

  [[ $flag == none ]] && return 0
  _etforge_describe "$command" "$flag"
  if [[ -z $flag && $cur == -* ]]; then
    for word in $flags; do
      [[ $word == "$cur"* ]] && COMPREPLY+=("$word")
    done
    return 0
  fi
  _etforge_offer "$list" "$more"
}

complete -F _etforge etforge
)sh";

std::string bash_choices(const Choices& choices) {
  return fmt::format("list='{}' more={}", choices.list, choices.more_name());
}

std::string bash_command(const Vocabulary::Verb& command) {
  std::vector<std::string> spellings;
  std::string cases;
  for (const Vocabulary::Flag& flag : command.flags) {
    spellings.insert(spellings.end(), flag.spellings.begin(), flag.spellings.end());
    if (flag.value.empty()) continue;
    cases += fmt::format("        {}) {}; return 0 ;;\n", fmt::join(flag.spellings, " | "),
                         bash_choices(flag.choices));
  }
  return fmt::format("    {})\n      flags='{}'\n      {}\n      case $2 in\n{}      esac ;;\n",
                     command.name, fmt::join(spellings, " "), bash_choices(command.operands),
                     cases);
}

}  // namespace

std::string bash_script(const Vocabulary& vocabulary) {
  std::vector<std::string> names;
  std::string commands;
  for (const Vocabulary::Verb& command : vocabulary.commands) {
    names.push_back(command.name);
    commands += bash_command(command);
  }
  std::string lists = fmt::format("    commands) echo '{}' ;;\n", fmt::join(names, " "));
  lists += "    starts) echo 'help --help --version' ;;\n";
  for (const WordList& list : vocabulary.lists)
    lists += fmt::format("    {}) echo '{}' ;;\n", list.name, fmt::join(list.words, " "));
  return fmt::format(
      "# Completions of etforge for bash, as `etforge completions bash` writes them.\n\n"
      "_etforge_words() {{\n  case $1 in\n{}  esac\n}}\n\n"
      "# Sets $flags for the command $1. Succeeds if the flag $2 takes a value.\n"
      "# Sets $list and $more for that value, or else for an operand.\n"
      "_etforge_describe() {{\n  flags='' list='' more=nothing\n"
      "  case $1 in\n{}  esac\n  return 1\n}}\n{}",
      lists, commands, kBashLogic);
}

}  // namespace etforge::cli
