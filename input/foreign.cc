#include "etforge/input/foreign.h"

#include <memory>

#include <fmt/format.h>

#include "etforge/base/input_file.h"
#include "etforge/converter/dot_file.h"
#include "etforge/converter/flexflow.h"
#include "etforge/converter/text_file.h"
#include "etforge/converter/text_workload.h"
#include "etforge/input/sorted_settings.h"
#include "etforge/trace/json_reader.h"
#include "etforge/trace/set_reader.h"

namespace etforge {
namespace {

// The number in a name such as trace.3.json.gz, or else 0.
Rank rank_in_name(Path path) {
  if (path.extension() == ".gz") path.replace_extension();
  return single_rank_file(path.replace_extension(".et")).by_rank.begin()->first;
}

// What the document says of the job's size, which is more than its ranks if only one was exported.
std::optional<Rank> stated_npus(const JsonTraces& traces, const std::string& name) {
  const Json& stated = traces.members["num_npus"];
  if (stated.is_null()) return std::nullopt;
  const std::uint64_t count = stated.as_unsigned().value_or(0);
  if (count > traces.ranks.rbegin()->first && count <= INT32_MAX) return static_cast<Rank>(count);
  throw Error(code::kBadJsonTrace,
              fmt::format("{}: `num_npus` must be a whole number above every rank", name));
}

// As with a folder, the input's own system is the default, and the flags' settings come last.
void adopt_system(const Json& members, const std::string& name, PlatformRequest& platform) {
  if (members["system"].is_null() || !platform.system.empty()) return;
  platform.input_system = parse_system(members["system"].dump(), "the system in " + name);
  const Json& stored = members["astra_settings"];
  Settings settings;
  for (std::size_t i = 0; i < stored.keys().size(); ++i)
    settings.emplace_back(stored.keys()[i], stored.items()[i].text());
  platform.astra_settings.insert(platform.astra_settings.begin(), settings.begin(), settings.end());
}

}  // namespace

std::optional<ForeignKind> detect_foreign(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored) || has_trace_suffix(path))
    return std::nullopt;
  constexpr std::size_t kSample = 1U << 16U;
  std::string start(kSample, '\0');
  start.resize(InputFile(path.string()).read(start.data(), start.size()));
  try {
    start = decode_text(start, "");
  } catch (const Error&) {
    return std::nullopt;
  }
  if (is_json_traces(start)) return ForeignKind::kJsonTraces;
  if (dot_file::is_recognised(start)) return ForeignKind::kFlexFlow;
  if (text_file::is_recognised(start)) return ForeignKind::kTextWorkload;
  return std::nullopt;
}

std::optional<Path> own_group_file(const RankFiles& files) {
  const std::optional<Path> found = find_group_file(files);
  return found && detect_foreign(*found) ? std::nullopt : found;
}

Input Input::from_foreign(ForeignKind kind, const std::string& name, const InputOptions& options) {
  const SortedSettings settings = sort_settings(options);
  const auto& [platform, parameters] = settings;
  if (kind == ForeignKind::kJsonTraces) {
    settings.refuse_parameters(name, "a set of traces");
    return from_json(name, platform, options);
  }
  Input input{PlatformChoice(platform)};
  const std::optional<Rank> fixed = input.choice_.num_npus();
  if (fixed && options.num_npus.value_or(*fixed) != *fixed) {
    throw Error(code::kBadShape,
                fmt::format("--num_npus is {}, but {} gives {}", *options.num_npus,
                            input.choice_.num_npus_source(), count_of(*fixed, "NPU")));
  }
  if (fixed.value_or(0) > options.limits.max_npus)
    exceed_limit(count_of(*fixed, "NPU") + " are too many", "max_npus", options.limits.max_npus);
  const auto convert = kind == ForeignKind::kFlexFlow ? convert_flexflow : convert_text_workload;
  ForeignSet converted =
      convert({name, read_text(name, options.limits)},
              {.parameters = parameters,
               .num_npus = fixed ? fixed : options.num_npus,
               .shape = [&](Rank count) { return input.choice_.settle(count).system.shape(); },
               .limits = options.limits});
  input.set = std::move(converted.set);
  input.warnings = std::move(converted.warnings);
  input.origin = {name, {parameters.begin(), parameters.end()}};
  input.num_npus_ = input.set.num_npus();
  input.is_workload_ = true;
  return input;
}

Input Input::from_json(const std::string& name, PlatformRequest platform,
                       const InputOptions& options) {
  const auto traces = std::make_shared<const JsonTraces>(
      parse_json_traces(read_text(name, options.limits), name, rank_in_name(name)));
  adopt_system(traces->members, name, platform);
  Input input{PlatformChoice(std::move(platform))};

  RankFiles files{.folder = Path(name).parent_path(), .prefix = Path(name).stem().string()};
  for (const auto& [rank, messages] : traces->ranks) files.by_rank[rank] = name;
  files.is_single_file = files.by_rank.size() == 1;
  SetReadOptions reading{
      .num_npus = stated_npus(*traces, name)
                      .value_or(options.num_npus.value_or(input.choice_.num_npus().value_or(0))),
      .group_file = options.group_file,
      .shape =
          [&](Rank num_npus, std::size_t flags) {
            input.involved_flags_ = input.involved_flags_.value_or(flags);
            return input.choice_.settle(num_npus, input.involved_flags_).system.shape();
          },
      .fold = options.fold,
      .limits = options.limits,
      .progress = options.progress,
      .read =
          [&](const std::string&, const ReadOptions& one) {
            return decode_trace(traces->ranks.at(*one.rank),
                                fmt::format("rank {} in {}", *one.rank, name), one);
          }};
  if (const Json& groups = traces->members["groups"]; !options.group_file && !groups.is_null()) {
    reading.group_file = name;
    reading.group_text = groups.dump();
  }
  input.set = read_trace_set(files, reading);
  input.num_npus_ = input.set.lowered_from == 1 ? 1 : input.set.num_npus();
  if (options.num_npus.value_or(input.num_npus_) != input.num_npus_) {
    throw Error(code::kBadShape, fmt::format("--num_npus is {}, but {} has {}", *options.num_npus,
                                             name, count_of(input.num_npus_, "rank")));
  }
  input.origin = {name};
  input.warnings = traces->warnings;
  input.warn_of_stand_ins();
  input.stored_messages = [traces](Rank rank) { return traces->ranks.at(rank); };
  return input;
}

}  // namespace etforge
