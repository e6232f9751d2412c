#include "etforge/input/input.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "etforge/base/input_file.h"
#include "etforge/base/suggest.h"
#include "etforge/generator/workload.h"
#include "etforge/input/algorithms/expansion.h"
#include "etforge/input/hugging_face.h"
#include "etforge/input/sorted_settings.h"
#include "etforge/trace/set_reader.h"

namespace etforge {
namespace {

enum class Content : std::uint8_t { kText, kJson, kBinary };

Content sniff(const Path& path) {
  if (has_trace_suffix(path)) return Content::kBinary;
  if (path.extension() == ".json") return Content::kJson;
  // A pipe can be read only once.
  if (path.extension() == ".workload" || !std::filesystem::is_regular_file(path))
    return Content::kText;
  constexpr std::size_t kSample = 512;
  std::string start(kSample, '\0');
  start.resize(InputFile(path.string()).read(start.data(), start.size()));
  try {
    start = decode_text(start, "");
  } catch (const Error&) {
    return Content::kBinary;
  }
  const auto is_control = [](char c) {
    return c >= 0 && c < ' ' && c != '\n' && c != '\t' && c != '\f';
  };
  if (std::ranges::any_of(start, is_control)) return Content::kBinary;
  const std::size_t first = start.find_first_not_of(" \t\n");
  return first != std::string::npos && (start[first] == '{' || start[first] == '[')
             ? Content::kJson
             : Content::kText;
}

std::optional<Source> find_bundled(const std::string& name) {
  return Source::bundled(name.ends_with(".workload") ? name.substr(0, name.rfind('.')) : name);
}

}  // namespace

std::optional<Source> find_workload(const std::string& name, const Limits& limits,
                                    Diagnostics& warnings) {
  if (is_file(name)) {
    const Content content = sniff(name);
    if (content == Content::kBinary) return std::nullopt;
    if (content == Content::kText) return Source::read(name, limits);
    const Json json = Json::parse(read_text(name, limits), name);
    if (!is_model_config(json)) {
      throw Error(code::kUnknownInput,
                  fmt::format("{} is JSON, but no Hugging Face config.json: it has neither "
                              "`architectures` nor `model_type`",
                              name));
    }
    ModelConfig config = translate_model_config(json, name);
    append(warnings, std::move(config.warnings));
    return std::move(config.workload);
  }
  // A folder of this name is as likely to be earlier output, so the bundled workload wins.
  return find_bundled(name);
}

std::optional<Source> workload_source(const std::string& name, const Limits& limits) {
  if (!Input::has_parameters(name) || detect_foreign(name)) return std::nullopt;
  Diagnostics ignored;
  const bool is_model_folder = !is_file(name) && !find_bundled(name);
  return find_workload(is_model_folder ? (Path(name) / "config.json").string() : name, limits,
                       ignored);
}

std::vector<std::string> runnable_workloads() {
  std::vector<std::string> names = names_of(bundled_workloads());
  std::erase_if(names, [](const std::string& name) { return name.find('/') != std::string::npos; });
  return names;
}

bool Input::has_parameters(const std::string& name) {
  if (const std::optional<ForeignKind> foreign = detect_foreign(name))
    return foreign != ForeignKind::kJsonTraces;
  if (is_file(name)) return sniff(name) != Content::kBinary && find_recordings(name).empty();
  return find_bundled(name) || (is_file(Path(name) / "config.json") && !find_rank_files(name) &&
                                find_recordings(name).empty());
}

Input Input::load(const std::string& name, const InputOptions& options) {
  const std::optional<Diagnostic> unfinished =
      find_bundled(name) ? std::nullopt : find_missing_shards(name);
  if (unfinished && !is_folder(name)) throw Error(*unfinished);
  Input input = detect(name, options);
  if (unfinished) input.warnings.push_back(as_warning(*unfinished));
  return input;
}

Input Input::detect(const std::string& name, const InputOptions& options) {
  const std::optional<ForeignKind> foreign = detect_foreign(name);
  const bool may_be_recorded =
      is_file(name) ? !foreign
                    : (is_folder(name) && !Source::bundled(name) &&
                       (options.prefers_recordings || options.step || !find_rank_files(name)));
  if (const std::vector<Path> files = may_be_recorded ? find_recordings(name) : std::vector<Path>();
      !files.empty())
    return from_recordings(files, name, options).expanded(options);
  if (options.step)
    throw Error(code::kUsage,
                fmt::format("--step is for recorded PyTorch traces, which {} is not", name));
  if (foreign) {
    Input input = from_foreign(*foreign, name, options);
    if (speaks_of_platform(sort_settings(options).platform)) input.platform();
    return std::move(input).expanded(options);
  }
  Diagnostics warnings;
  if (std::optional<Source> source = find_workload(name, options.limits, warnings)) {
    Input input = from_workload(std::move(*source), name, options);
    append(input.warnings, std::move(warnings));
    return input;
  }
  if (is_file(name)) return from_files(single_rank_file(name), name, options).expanded(options);
  if (const std::optional<RankFiles> files = find_rank_files(name))
    return from_files(*files, name, options).expanded(options);
  if (const Path config = Path(name) / "config.json"; is_file(config))
    return load(config.string(), options);
  if (is_folder(name))
    throw Error(
        code::kUnknownInput,
        fmt::format("{} holds no traces called <prefix>.<rank>.et, and none that PyTorch recorded",
                    name));
  const std::string hint = suggest(name, runnable_workloads());
  throw Error(code::kUnknownInput,
              fmt::format("`{}` is no file, folder, prefix of traces or bundled workload", name),
              hint.empty() ? "`etforge list` shows the bundled workloads" : hint);
}

Input Input::from_workload(Source source, std::string name, const InputOptions& options) {
  if (source.text.find_first_not_of(" \t\n") == std::string::npos)
    throw Error(code::kUnknownInput, source.name + " is empty");
  const Workload workload(std::move(source), options.limits);
  SortedSettings settings = sort_settings(options);
  Input input{PlatformChoice(settings.platform)};
  WorkloadOptions evaluation{
      .settings = std::move(settings.parameters),
      .num_npus = options.num_npus,
      .shape = [&](Rank num_npus) { return input.choice_.settle(num_npus).system.shape(); },
      .fold = options.fold,
      .limits = options.limits};
  evaluation.usual_num_npus = options.usual_num_npus.value_or(evaluation.usual_num_npus);
  if (const std::optional<Rank> fixed = input.choice_.num_npus()) {
    if (options.num_npus.value_or(*fixed) != *fixed) {
      throw Error(code::kBadShape,
                  fmt::format("--num_npus is {}, but {} gives {}", *options.num_npus,
                              input.choice_.num_npus_source(), count_of(*fixed, "NPU")));
    }
    evaluation.num_npus = fixed;
    evaluation.num_npus_source = input.choice_.num_npus_source();
  }
  Generated generated = workload.generate(evaluation);
  input.set = std::move(generated.set);
  input.origin = {std::move(name), std::move(generated.parameters)};
  input.printed = std::move(generated.printed);
  input.num_npus_ = input.set.num_npus();
  input.is_workload_ = true;
  if (speaks_of_platform(settings.platform)) input.platform();
  AlgorithmLibrary library(options.limits);
  library.add(workload, std::move(evaluation));
  input.expand(options, std::move(library), generated.has_algorithms);
  return input;
}

void Input::expand(const InputOptions& options, AlgorithmLibrary library, bool has_algorithms) {
  for (const std::string& file : options.algorithm_files) library.add_file(file);
  const ExpansionRules rules = ExpansionRules::parse(options.expansions, library);
  if (!has_algorithms && !rules.for_all && rules.by_kind.empty()) return;
  const auto has_collectives = [](const Graph& graph) {
    return std::ranges::any_of(graph.nodes, &Node::is_collective);
  };
  if (!is_workload_ && std::ranges::none_of(set.graphs, has_collectives))
    throw Error(code::kBadAlgorithm, "these traces have no collective to expand",
                "if they are expanded already, start from their source");
  set = expand_collectives(
      std::move(set), rules, library, [&] { return platform().system.shape(); }, options.folding());
  append(warnings, std::move(library.warnings));
  printed.insert(printed.end(), library.notes.begin(), library.notes.end());
  if (!options.expansions.empty())
    origin.parameters.emplace_back("--expand", fmt::to_string(fmt::join(options.expansions, " ")));
  // What was stored no longer stands for it.
  stored_messages = nullptr;
  stored_config_.reset();
  is_expanded_ = true;
}

Input Input::expanded(const InputOptions& options) && {
  expand(options, AlgorithmLibrary(options.limits), false);
  return std::move(*this);
}

Input Input::from_files(const RankFiles& files, const std::string& name,
                        const InputOptions& options) {
  SortedSettings settings = sort_settings(options);
  settings.refuse_parameters(name, "a set of traces");
  const Path folder = files.folder.empty() ? "." : files.folder;
  // A manifest speaks only of the traces that were written with it.
  const std::optional<Manifest> manifest =
      files.prefix == kTracePrefix ? Manifest::read(folder, options.limits) : std::nullopt;
  const std::optional<AstraConfig> own_config = AstraConfig::read(folder, options.limits);
  if (manifest || own_config) settings.platform.input_folder = folder;
  Input input{PlatformChoice(settings.platform)};
  if (!speaks_of_platform(settings.platform)) input.stored_config_ = own_config;

  const Rank expected = manifest ? manifest->rank_files
                                 : options.num_npus.value_or(input.choice_.num_npus().value_or(0));
  const auto shape = [&](Rank num_npus, std::size_t flags) {
    if (own_config && own_config->shape().num_npus() == num_npus &&
        (manifest || !speaks_of_platform(settings.platform))) {
      return own_config->shape();
    }
    input.involved_flags_ = input.involved_flags_.value_or(flags);
    return input.choice_.settle(num_npus, input.involved_flags_).system.shape();
  };
  input.set = read_trace_set(
      files, {.num_npus = expected,
              .group_file = options.group_file ? options.group_file : own_group_file(files),
              .shape = shape,
              .fold = options.fold,
              .limits = options.limits,
              .progress = options.progress});
  input.warn_of_stand_ins();
  input.num_npus_ = input.set.lowered_from == 1 ? 1 : input.set.num_npus();
  if (options.num_npus.value_or(input.num_npus_) != input.num_npus_) {
    throw Error(code::kBadShape, fmt::format("--num_npus is {}, but {} has {}", *options.num_npus,
                                             name, count_of(input.num_npus_, "rank")));
  }
  input.stored_messages = [paths = files.by_rank, limits = options.limits](Rank rank) {
    return read_trace_messages(paths.at(rank).string(), limits);
  };
  input.origin = manifest ? Origin{manifest->source, manifest->parameters} : Origin{name};
  if (speaks_of_platform(settings.platform)) input.platform();
  return input;
}

}  // namespace etforge
