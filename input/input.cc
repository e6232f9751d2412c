#include "etforge/input/input.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/suggest.h"
#include "etforge/collectives/expansion.h"
#include "etforge/converter/flexflow/flexflow.h"
#include "etforge/converter/text/text_workload.h"
#include "etforge/driver/simulate.h"
#include "etforge/generator/workload.h"
#include "etforge/input/other_formats.h"
#include "etforge/input/sorted_settings.h"
#include "etforge/system/stack_file.h"
#include "etforge/trace/io/group_file.h"

namespace etforge {
namespace {

Diagnostics check_name(const std::string& name, const InputOptions& options) {
  std::error_code ignored;
  return find_second_meaning(name, options.prefers_recordings || options.step,
                             std::filesystem::equivalent(name, options.output_folder, ignored));
}

auto converter_of(ForeignKind kind) {
  switch (kind) {
    case ForeignKind::kTextWorkload:
      return convert_text_workload;
    case ForeignKind::kFlexFlow:
      return convert_flexflow;
    case ForeignKind::kJsonTraces:  // These are read as stored traces.
      break;
  }
  throw Error(code::kInternal, "this kind of input has no converter");
}

void refuse_recording_options(const InputOptions& options, const std::string& name) {
  if (!options.step && options.operator_files.empty()) return;
  throw Error(code::kUsage, fmt::format("{} is for recorded PyTorch traces, which {} is not",
                                        options.step ? "--step" : "--operators", name));
}

}  // namespace

bool may_name_file(std::string_view setting) {
  if (setting.ends_with(".base")) setting = setting.substr(0, setting.rfind('.'));
  return setting == "system.device" || setting == "system.stack" || setting == "system.fabric" ||
         setting == "system.placement";
}

Diagnostics InputOptions::compile(const std::string& name) {
  Diagnostics warnings;
  if (compiled || loaded) return warnings;
  if (std::optional<Source> source = workload_source(name, limits, warnings)) {
    compiled = std::make_shared<Workload>(std::move(*source), limits);
    append(warnings, check_name(name, *this));
  }
  return warnings;
}

bool InputOptions::has_parameter(std::string_view name) const {
  return compiled && std::ranges::count(compiled->parameters(), name, &Parameter::name) > 0;
}

std::optional<Path> InputOptions::group_file_of_system() const {
  Path file = Path(system) / kGroupFileName;
  // An output folder's group file belongs to the traces in that folder.
  if (!is_folder(system) || !is_file(file) || Manifest::read(system, limits)) return std::nullopt;
  return file;
}

std::vector<Path> InputOptions::side_files() const {
  std::vector<Path> files(algorithm_files.begin(), algorithm_files.end());
  files.insert(files.end(), operator_files.begin(), operator_files.end());
  for (const auto& table : kernel_tables)
    std::ranges::copy(table->files_read, std::back_inserter(files));
  if (group_file) files.push_back(*group_file);
  if (const std::optional<Path> groups = group_file_of_system()) files.push_back(*groups);
  for (const auto& [key, value] : settings) {
    if (may_name_file(key) && is_file(value)) files.emplace_back(value);
  }
  if (is_file(system)) files.emplace_back(system);
  std::ranges::move(split_astra_files(system), std::back_inserter(files));
  if (is_folder(system))
    std::ranges::move(configuration_files(system, limits), std::back_inserter(files));
  return files;
}

bool Input::has_parameters(const std::string& name) {
  using enum InputIdentity::Kind;
  try {
    const InputIdentity identity = identify_input(name);
    return identity.kind == kWorkload || identity.kind == kModelFolder ||
           (identity.kind == kForeign && identity.foreign != ForeignKind::kJsonTraces);
  } catch (const Error&) {
    return false;  // load() says what is wrong with it.
  }
}

Input Input::load(const std::string& name, const InputOptions& options) {
  if (options.compiled || options.loaded) refuse_recording_options(options, name);
  if (options.compiled) return from_compiled(*options.compiled, name, options);
  if (options.loaded) return from_loaded(*options.loaded, name, options).expanded(options);
  const std::optional<Diagnostic> unfinished =
      find_bundled_workload(name) ? std::nullopt : find_missing_shards(name);
  if (unfinished && !is_folder(name)) throw Error(*unfinished);
  Input input = from_name(name, options);
  if (unfinished) input.warnings.push_back(as_warning(*unfinished));
  append(input.warnings, check_name(name, options));
  return input;
}

Input Input::from_name(const std::string& name, const InputOptions& options) {
  using enum InputIdentity::Kind;
  const InputIdentity identity = identify_input(name, options.prefers_recordings || options.step);
  if (identity.kind != kRecordings) refuse_recording_options(options, name);
  switch (identity.kind) {
    case kRecordings:
      return from_recordings(identity.recordings, name, options).expanded(options);
    case kForeign:
      if (identity.foreign == ForeignKind::kJsonTraces)
        return from_json(name, options).expanded(options);
      return from_foreign(identity.foreign, name, options).expanded(options);
    case kWorkload: {
      Diagnostics warnings;
      std::optional<Source> source = find_workload(name, options.limits, warnings);
      if (!source) break;
      Input input = from_workload(std::move(*source), name, options);
      append(input.warnings, std::move(warnings));
      return input;
    }
    case kModelFolder:
      return load(identity.model_config, options);
    case kTraces:
      return from_files(identity.traces, name, options).expanded(options);
    case kUnknown:
      break;
  }
  if (is_folder(name)) refuse_other_formats_in(name);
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

Input Input::from_loaded(Input input, const std::string& name, const InputOptions& options) {
  constexpr std::string_view kWhat = "a set of loaded traces";
  refuse_group_file(options, name, kWhat);
  const SortedSettings settings = sort_settings_for_traces(options, name, kWhat);
  input.refuse_other_num_npus(name, options);
  if (input.is_expanded_ && !options.expansions.empty())
    throw Error(code::kBadAlgorithm, "these traces were expanded when they were loaded",
                "load them without `expand`");
  if (speaks_of_platform(settings.platform)) {
    input.choice_ = input.choice_.changed_by(settings.platform);
    input.stored_config_.reset();
    input.check_platform(settings.platform);
  }
  return input;
}

void Input::refuse_other_num_npus(const std::string& name, const InputOptions& options) const {
  if (options.num_npus.value_or(num_npus_) == num_npus_) return;
  throw Error(code::kBadShape, fmt::format("--num_npus is {}, but {} has {}", *options.num_npus,
                                           name, count_of(num_npus_, "rank")));
}

Input Input::from_workload(Source source, std::string name, const InputOptions& options) {
  return from_compiled(Workload(std::move(source), options.limits), std::move(name), options);
}

Input Input::from_set(TraceSet set, std::string name, const InputOptions& options) {
  Input input{PlatformChoice(sort_settings(options).platform)};
  input.num_npus_ = set.num_npus();
  input.set = std::move(set);
  input.origin = {std::move(name)};
  input.is_workload_ = true;
  return input;
}

Input Input::from_compiled(const Workload& workload, std::string name,
                           const InputOptions& options) {
  refuse_group_file(options, name, "a workload");
  SortedSettings settings = sort_settings(options);
  const std::optional<std::string> measured_on = workload.measured_on();
  if (measured_on && settings.platform.system.empty()) settings.platform.system = *measured_on;
  Input input{PlatformChoice(settings.platform)};
  input.has_measured_times_ = measured_on.has_value();
  const Stack stack = input.without_network().stack;
  WorkloadOptions evaluation{
      .settings = std::move(settings.parameters),
      .defaults = stack.parameters,
      .num_npus = options.num_npus,
      .shape = [&](Rank num_npus) { return input.choice_.settle(num_npus).system.shape(); },
      .fold = options.fold,
      .allows_outline = options.allows_outline && options.expansions.empty(),
      .limits = options.limits,
      .probe = options.probe};
  evaluation.usual_num_npus = options.usual_num_npus.value_or(evaluation.usual_num_npus);
  if (const std::optional<Rank> fixed = input.fixed_num_npus(options)) {
    evaluation.num_npus = fixed;
    evaluation.num_npus_source = input.choice_.num_npus_source();
  }
  Generated generated = workload.generate(evaluation);
  input.set = std::move(generated.set);
  input.origin = {std::move(name), std::move(generated.parameters)};
  for (const auto& [parameter, value] : input.origin.parameters) {
    if (parameter == "precision") input.choice_.prefer_kernels_in(value);
  }
  input.printed = std::move(generated.printed);
  input.warnings = std::move(generated.warnings);
  append(input.warnings, find_misspelt_parameters(stack, input.origin.parameters));
  input.num_npus_ = input.set.num_npus();
  input.is_workload_ = true;
  input.check_platform(settings.platform);
  AlgorithmLibrary library(options.limits);
  evaluation.allows_outline = false;
  library.add(workload, std::move(evaluation));
  input.expand(options, std::move(library), generated.has_algorithms);
  return input;
}

Input Input::from_foreign(ForeignKind kind, const std::string& name, const InputOptions& options) {
  refuse_group_file(options, name, "a workload");
  const SortedSettings settings = sort_settings(options);
  Input input{PlatformChoice(settings.platform)};
  const std::optional<Rank> fixed = input.fixed_num_npus(options);
  if (fixed.value_or(0) > options.limits.max_npus)
    exceed_limit(count_of(*fixed, "NPU") + " are too many", "max_npus", options.limits.max_npus);
  ForeignSet converted = converter_of(kind)(
      {name, read_text(name, options.limits)},
      {.parameters = settings.parameters,
       .num_npus = fixed ? fixed : options.num_npus,
       .shape = [&](Rank count) { return input.choice_.settle(count).system.shape(); },
       .limits = options.limits});
  input.set = std::move(converted.set);
  input.warnings = std::move(converted.warnings);
  input.origin = {name, {settings.parameters.begin(), settings.parameters.end()}};
  input.num_npus_ = input.set.num_npus();
  input.is_workload_ = true;
  input.check_platform(settings.platform);
  return input;
}

void Input::complete(SimulationOptions& simulation, const InputOptions& loading) const {
  const bool names_system = !loading.system.empty() || !loading.kernel_tables.empty() ||
                            loading.shape.dims || loading.shape.num_dims ||
                            std::ranges::any_of(loading.settings, [](const auto& setting) {
                              return setting.first.starts_with("system.");
                            });
  simulation.expects_new_durations =
      simulation.recosts() ? simulation.recosts_compute && simulation.recosts_transfers
                           : names_system && (!is_workload_ || has_measured_times_);
  simulation.is_ready_for_astra = has_stored_astra_config();
  simulation.what_if = loading.what_if;
  simulation.folding = loading.folding();
  simulation.astra.origin = origin;
  simulation.astra.keeps_input =
      keeps_stored_traces(platform()) && !simulation.recosts() && loading.what_if.is_empty();
  simulation.astra.limits = loading.limits;
}

void Input::check_platform(const PlatformRequest& request) {
  if (!speaks_of_platform(request)) return;
  Platform settled = platform();
  append(warnings, std::move(settled.warnings));
  if (!settled.note.empty()) printed.push_back(std::move(settled.note));
}

std::optional<Rank> Input::fixed_num_npus(const InputOptions& options) const {
  const std::optional<Rank> fixed = choice_.num_npus();
  if (fixed && options.num_npus.value_or(*fixed) != *fixed) {
    throw Error(code::kBadShape, fmt::format("--num_npus is {}, but {} gives {}", *options.num_npus,
                                             choice_.num_npus_source(), count_of(*fixed, "NPU")));
  }
  return fixed;
}

Rank Input::asked_num_npus(const InputOptions& options) const {
  return options.num_npus.value_or(choice_.num_npus().value_or(0));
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
  Diagnostics repairs = restore_source(set, options.folding());
  if (const Diagnostic* fault = first_error(repairs)) throw Error(*fault);
  append(library.warnings, std::move(repairs));
  set = expand_collectives(
      std::move(set), rules, library, [&] { return platform().system.shape(); }, options.folding());
  append(warnings, std::move(library.warnings));
  printed.insert(printed.end(), library.notes.begin(), library.notes.end());
  if (!options.expansions.empty())
    origin.parameters.emplace_back("--expand", fmt::to_string(fmt::join(options.expansions, " ")));
  // The stored messages and configuration no longer describe the set.
  stored_messages = nullptr;
  stored_config_.reset();
  is_expanded_ = true;
}

Input Input::expanded(const InputOptions& options) && {
  expand(options, AlgorithmLibrary(options.limits), false);
  return std::move(*this);
}

}  // namespace etforge
