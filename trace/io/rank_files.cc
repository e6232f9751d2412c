#include "etforge/trace/io/rank_files.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/units.h"
#include "etforge/trace/io/group_file.h"

namespace etforge {
namespace {

struct ParsedName {
  std::string prefix;
  std::optional<Rank> rank;
};

std::optional<ParsedName> parse_name(std::string_view name) {
  if (name.ends_with(".gz")) name.remove_suffix(3);
  const std::string_view suffix = name.substr(std::min(name.rfind('.'), name.size()));
  if (suffix != ".et" && suffix != ".eg" && suffix != ".chakra") return std::nullopt;
  name.remove_suffix(suffix.size());
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;  // npos + 1 is 0.
  const std::optional<std::uint64_t> rank = parse_unsigned(name.substr(digits));
  if (!rank || *rank >= std::numeric_limits<std::int32_t>::max())
    return ParsedName{std::string(name)};
  name = name.substr(0, digits);
  if (name.ends_with('.') || name.ends_with('_') || name.ends_with('-')) name.remove_suffix(1);
  return ParsedName{std::string(name), static_cast<Rank>(*rank)};
}

using Sets = std::map<std::string, std::multimap<Rank, Path>>;

Sets list_sets(const Path& folder) {
  Sets sets;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    const std::string name = entry.path().filename().string();
    const std::optional<ParsedName> parsed = parse_name(name);
    // Skip hidden files, such as the "._" metadata files that macOS leaves in archives.
    if (!parsed || !parsed->rank || name.starts_with('.')) continue;
    // Skip dangling symlinks, which a run leaves if it is killed while replacing the files.
    if (entry.is_symlink(ignored) && !entry.exists(ignored)) continue;
    sets[parsed->prefix].emplace(*parsed->rank, folder / name);
  }
  return sets;
}

[[noreturn]] void refuse_several(const Path& folder, const Sets& sets) {
  constexpr std::size_t kMostShown = 6;
  std::vector<std::string> prefixes;
  for (const auto& [prefix, files] : sets) {
    if (prefixes.size() < kMostShown) prefixes.push_back(prefix);
  }
  if (sets.size() > kMostShown)
    prefixes.push_back(fmt::format("{} more", sets.size() - kMostShown));
  throw Error(code::kUnknownInput,
              fmt::format("{} holds several trace sets: {}", folder.string(), join_words(prefixes)),
              fmt::format("name one by its prefix, as in {}", (folder / prefixes[0]).string()));
}

}  // namespace

std::optional<RankFiles> find_rank_files(const Path& input) {
  const bool whole_folder = is_folder(input);
  RankFiles result{.folder = whole_folder ? input : input.parent_path()};
  const Sets sets = list_sets(result.folder);
  if (whole_folder && sets.size() > 1) refuse_several(input, sets);
  const auto set = whole_folder ? sets.begin() : sets.find(input.filename().string());
  if (set == sets.end()) return std::nullopt;
  result.prefix = set->first;
  for (const auto& [rank, path] : set->second) {
    const auto [other, is_new] = result.by_rank.emplace(rank, path);
    if (is_new) continue;
    const auto [first, second] = std::minmax(other->second, path);
    throw Error(
        code::kUnknownInput,
        fmt::format("rank {} has two files, {} and {}", rank, first.string(), second.string()),
        "remove one of them");
  }
  return result;
}

std::vector<std::string> trace_prefixes(const Path& folder) {
  std::vector<std::string> prefixes;
  for (const auto& [prefix, files] : list_sets(folder)) prefixes.push_back(prefix);
  return prefixes;
}

RankFiles single_rank_file(const Path& file) {
  const ParsedName name =
      parse_name(file.filename().string()).value_or(ParsedName{file.stem().string()});
  return {.folder = file.parent_path(),
          .prefix = name.prefix,
          .by_rank = {{name.rank.value_or(0), file}},
          .is_single_file = true};
}

bool has_trace_suffix(const Path& file) { return parse_name(file.filename().string()).has_value(); }

std::optional<Path> find_group_file(const RankFiles& files) {
  const std::string usual(kGroupFileName);
  for (const std::string& name : {usual, usual + ".gz", files.prefix + ".json"}) {
    if (is_file(files.folder / name)) return files.folder / name;
  }
  return std::nullopt;
}

std::string rank_file_name(std::string_view prefix, Rank rank) {
  return fmt::format("{}.{}.et", prefix, rank);
}

}  // namespace etforge
