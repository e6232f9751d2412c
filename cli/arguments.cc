#include "etforge/cli/arguments.h"

#include <algorithm>

// Its regular expressions would take longer to build than most commands take to run.
#define CXXOPTS_NO_REGEX
#include <utility>

#include <cxxopts.hpp>
#include <fmt/format.h>

#include "etforge/base/diagnostic.h"
#include "etforge/base/suggest.h"
#include "etforge/base/units.h"

namespace etforge::cli {
namespace {

// Null unless it is the only one.
const Flag* flag_that_begins(const Flags& flags, const std::string& beginning) {
  const auto begins = [&](const Flag& flag) { return flag.name.starts_with(beginning); };
  if (beginning.empty() || std::ranges::count_if(flags, begins) != 1) return nullptr;
  return &*std::ranges::find_if(flags, begins);
}

// Spells each long flag with underscores, and refuses unknown ones in our own words.
std::vector<std::string> normalise(const Flags& flags, std::span<const std::string> words,
                                   bool takes_beginnings) {
  std::vector<std::string> result = {"etforge"};
  bool is_value = false;
  bool only_positional = false;
  for (std::string word : words) {
    only_positional = only_positional || (!is_value && word == "--");
    if (std::exchange(is_value, false) || only_positional || !word.starts_with('-') ||
        word == "-") {
      result.push_back(std::move(word));
      continue;
    }
    const bool is_long = word.starts_with("--");
    const std::size_t end = is_long ? std::min(word.find('='), word.size()) : 2;
    std::string name = word.substr(is_long ? 2 : 1, end - (is_long ? 2 : 1));
    std::ranges::replace(name, '-', '_');
    const auto exact = std::ranges::find_if(
        flags, [&](const Flag& f) { return is_long ? f.name == name : f.letter == name[0]; });
    const Flag* flag = exact == flags.end() ? nullptr : &*exact;
    if (!flag && is_long && takes_beginnings) flag = flag_that_begins(flags, name);
    if (!flag) {
      std::vector<std::string> names;
      for (const Flag& known : flags) names.push_back(fmt::format("--{}", known.name));
      throw Error(code::kUsage,
                  fmt::format("unknown flag `{}`", word.substr(0, is_long ? end : word.size())),
                  suggest(is_long ? "--" + name : "-" + word, names));
    }
    const bool has_value = end < word.size();
    if (has_value && flag->value.empty())
      throw Error(code::kUsage, fmt::format("--{} takes no value", flag->name));
    result.push_back(fmt::format("--{}", flag->name));
    if (has_value) result.push_back(word.substr(word[end] == '=' ? end + 1 : end));
    is_value = !has_value && !flag->value.empty();
  }
  if (is_value) throw Error(code::kUsage, fmt::format("{} needs a value", result.back()));
  return result;
}

}  // namespace

Arguments::Arguments(const Flags& flags, std::span<const std::string> words,
                     bool takes_beginnings) {
  cxxopts::Options options("etforge");
  for (const Flag& flag : flags) {
    using Value = std::shared_ptr<cxxopts::Value>;
    options.add_options()(
        std::string(flag.name), "",
        flag.value.empty() ? Value(cxxopts::value<bool>()) : cxxopts::value<std::string>());
  }
  const std::vector<std::string> normal = normalise(flags, words, takes_beginnings);
  std::vector<const char*> pointers;
  pointers.reserve(normal.size());
  for (const std::string& word : normal) pointers.push_back(word.c_str());
  try {
    const cxxopts::ParseResult parsed =
        options.parse(static_cast<int>(pointers.size()), pointers.data());
    for (const cxxopts::KeyValue& given : parsed.arguments())
      values_[given.key()].push_back(given.value());
    positional_ = parsed.unmatched();
  } catch (const cxxopts::exceptions::exception& error) {
    throw Error(code::kUsage, error.what());
  }
  if (!has("help") && !has("version")) note_files(flags);
}

void Arguments::note_files(const Flags& flags) const {
  std::map<Path, std::string_view> written_by;
  for (const Flag& flag : flags) {
    const std::span<const std::string> given = all(flag.name);
    for (const std::string& value : given) {
      if (flag.use == FlagUse::kOther) {
        if (is_file(value)) files_->note_read(value);
        continue;
      }
      if (flag.use == FlagUse::kOutput && value != given[0]) {
        throw Error(code::kUsage,
                    fmt::format("--{} names both {} and {}, but takes only one", flag.name,
                                given[0], value),
                    "run the command once for each");
      }
      files_->note_output(value);
      const auto [other, is_new] = written_by.emplace(Path(value).lexically_normal(), flag.name);
      if (!is_new && !other->second.starts_with(flag.name) &&
          !flag.name.starts_with(other->second) && !value.starts_with("/dev/"))
        throw Error(code::kUsage,
                    fmt::format("--{} and --{} both write {}", other->second, flag.name, value));
    }
  }
}

std::span<const std::string> Arguments::all(std::string_view flag) const {
  const auto found = values_.find(flag);
  return found == values_.end() ? std::span<const std::string>() : found->second;
}

std::optional<std::string> Arguments::text(std::string_view flag) const {
  return has(flag) ? std::optional(all(flag).back()) : std::nullopt;
}

std::optional<std::uint64_t> Arguments::number(std::string_view flag, std::uint64_t least,
                                               std::uint64_t most) const {
  const std::optional<std::string> digits = text(flag);
  if (!digits) return std::nullopt;
  const std::optional<std::uint64_t> value = parse_count(*digits);
  if (value && *value >= least && *value <= most) return value;
  const std::string range = most == INT64_MAX ? fmt::format("of at least {}", least)
                                              : fmt::format("from {} to {}", least, most);
  throw Error(code::kUsage,
              fmt::format("--{} takes a whole number {}, not `{}`", flag, range, *text(flag)));
}

std::optional<double> Arguments::megahertz(std::string_view flag) const {
  if (!has(flag)) return std::nullopt;
  if (const std::optional<double> value = parse_megahertz(*text(flag))) return value;
  throw Error(code::kUsage,
              fmt::format("--{} takes megahertz, or a frequency such as 1.5GHz, not `{}`", flag,
                          *text(flag)));
}

std::optional<double> Arguments::share(std::string_view flag) const {
  const std::optional<std::string> given = text(flag);
  if (!given) return std::nullopt;
  // A bare 0.02 could be meant either way.
  const std::optional<double> percent = given->ends_with('%') || *given == "0"
                                            ? parse_double(given->substr(0, given->find('%')))
                                            : std::nullopt;
  if (percent && *percent >= 0) return *percent / 100;
  throw Error(code::kUsage,
              fmt::format("--{} takes a percentage such as 2%, not `{}`", flag, *given));
}

std::pair<std::string, std::string> Arguments::old_file_names() const {
  const std::optional<std::string> input = text("input_filename");
  const std::optional<std::string> output = text("output_filename");
  if (!input || !output || !positional_.empty())
    throw Error(code::kUsage, "name the files with --input_filename and --output_filename");
  return {*input, *output};
}

void Arguments::remove(std::string_view flag, bool (*is_unwanted)(std::string_view value)) {
  std::erase_if(values_[std::string(flag)], is_unwanted);
}

void Arguments::adopt_suffix(std::string_view suffix) {
  for (const auto& [flag, given] : values_) {
    if (!flag.ends_with(suffix)) continue;
    std::vector<std::string>& common = values_[flag.substr(0, flag.size() - suffix.size())];
    common.insert(common.end(), given.begin(), given.end());
  }
}

}  // namespace etforge::cli
