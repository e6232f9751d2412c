#include "etforge/cli/command_line.h"

// Its regular expressions would take longer to build than most commands take to run.
#define CXXOPTS_NO_REGEX
#include <cxxopts.hpp>
#include <fmt/format.h>

#include "etforge/base/suggest.h"

namespace etforge::cli {
namespace {

// The flag's name in a word such as "--num-npus=8", with underscores.
std::string long_name(const std::string& word) {
  std::string name = word.substr(2, word.find('=') - 2);
  std::ranges::replace(name, '-', '_');
  return name;
}

// Null if the word is no flag, or an unknown one.
const api::Option* option_of(const std::string& word, const api::Options& options,
                             bool takes_beginnings) {
  if (word.size() < 2 || word[0] != '-') return nullptr;
  const std::string name = long_name(word);
  std::vector<const api::Option*> beginning_so;
  for (const api::Option& option : options) {
    if (word[1] == '-' ? option.name == name : option.letter == word[1]) return &option;
    if (word[1] == '-' && option.name.starts_with(name)) beginning_so.push_back(&option);
  }
  return takes_beginnings && beginning_so.size() == 1 ? beginning_so[0] : nullptr;
}

// The word as cxxopts knows it, such as "--output=out" for "-oout".
std::string respelled(const std::string& word, const api::Option& option) {
  const std::size_t end = word[1] == '-' ? word.find('=') : 2;
  if (end >= word.size()) return fmt::format("--{}", option.name);
  if (option.value.empty())
    throw Error(code::kUsage, fmt::format("--{} takes no value", option.name));
  return fmt::format("--{}={}", option.name, word.substr(word[end] == '=' ? end + 1 : end));
}

[[noreturn]] void refuse_flag(const std::string& word, const api::Options& options) {
  std::vector<std::string> names;
  for (const api::Option& option : options) names.push_back(fmt::format("--{}", option.name));
  const bool is_long = word.starts_with("--");
  throw Error(
      code::kUsage,
      fmt::format("unknown flag `{}`", word.substr(0, is_long ? word.find('=') : word.size())),
      suggest(is_long ? "--" + long_name(word) : "-" + word, names));
}

}  // namespace

CommandLine parse_command_line(const api::Options& options, std::span<const std::string> words,
                               bool takes_beginnings) {
  cxxopts::Options parser("etforge");
  for (const api::Option& option : options) {
    const auto value = cxxopts::value<std::string>();
    parser.add_options()(std::string(option.name), "",
                         option.value.empty() ? value->implicit_value("") : value);
  }
  std::vector<std::string> spelled(words.begin(), words.end());
  for (std::size_t i = 0; i < spelled.size() && spelled[i] != "--"; ++i) {
    if (const api::Option* option = option_of(spelled[i], options, takes_beginnings)) {
      spelled[i] = respelled(spelled[i], *option);
      // The next word is then its value, whatever it looks like.
      if (!option->value.empty() && spelled[i].find('=') == std::string::npos) ++i;
    } else if (spelled[i].size() > 1 && spelled[i][0] == '-') {
      refuse_flag(spelled[i], options);
    }
  }
  std::vector<const char*> pointers = {"etforge"};
  for (const std::string& word : spelled) pointers.push_back(word.c_str());
  try {
    const cxxopts::ParseResult parsed =
        parser.parse(static_cast<int>(pointers.size()), pointers.data());
    CommandLine line{.operands = parsed.unmatched()};
    for (const cxxopts::KeyValue& given : parsed.arguments())
      line.flags.emplace_back(given.key(), given.value());
    return line;
  } catch (const cxxopts::exceptions::missing_argument&) {
    throw Error(code::kUsage, spelled.back() + " needs a value");
  }
}

}  // namespace etforge::cli
