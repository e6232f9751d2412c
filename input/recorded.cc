// Recorded PyTorch runs as an input.
#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/file_log.h"
#include "etforge/input/input.h"
#include "etforge/input/other_formats.h"
#include "etforge/input/sorted_settings.h"
#include "etforge/system/recorded_device.h"
#include "etforge/trace/model_facts.h"

namespace etforge {

Input Input::load_all(const std::vector<std::string>& names, const InputOptions& options) {
  if (names.size() == 1) return load(names[0], options);
  std::vector<Path> files;
  std::set<Path> seen;
  std::vector<std::string> others;
  for (const std::string& name : names) {
    const std::vector<Path> found = find_recordings(name);
    for (const Path& file : found) {
      std::error_code ignored;
      if (seen.insert(std::filesystem::canonical(file, ignored)).second) files.push_back(file);
    }
    if (found.empty()) others.push_back(name);
  }
  if (files.empty()) {
    for (const std::string& name : others) refuse_other_format(name);
    throw Error(
        code::kUsage,
        fmt::format("there can be only one INPUT, but `{}` follows `{}`", names[1], names[0]),
        has_trace_suffix(names[1]) ? "name the traces by their folder or their prefix" : "");
  }
  for (const std::string& name : others) {
    if (!is_file(name) && !is_folder(name))
      throw Error(code::kUnknownInput, fmt::format("`{}` is no file or folder", name));
  }
  Input input =
      from_recordings(files, fmt::format("{}", fmt::join(names, " ")), options).expanded(options);
  for (const std::string& name : others)
    input.warnings.push_back(
        as_warning({code::kIgnoredFile, name + " is no PyTorch trace, and was left out"}));
  return input;
}

Input Input::from_recordings(const std::vector<Path>& files, const std::string& name,
                             const InputOptions& options) {
  refuse_group_file(options, name, "a recorded run");
  for (const Path& file : files) note_read(file, options.limits);
  SortedSettings settings = sort_settings_for_traces(options, name, "a recorded run");
  Input input{PlatformChoice(settings.platform)};
  const Rank asked = input.asked_num_npus(options);
  Conversion conversion =
      convert_recordings(files, {options.step, asked, options.limits, options.progress,
                                 options.operator_files, options.splits_gpus});
  const RecordedDevice& device = conversion.report.device;
  const auto has_gpu_events = [](const RecordedRank& rank) { return rank.gpu_events > 0; };
  settings.platform.input_system =
      std::ranges::any_of(conversion.report.ranks, has_gpu_events)
          ? system_for_recording(device.name, device.memory, device.units)
          : system_with_device(device.name);
  input.choice_ = PlatformChoice(settings.platform);
  input.set = std::move(conversion.set);
  input.num_npus_ = input.set.num_npus();
  if (asked != 0 && asked != input.num_npus_) {
    throw Error(code::kBadShape,
                fmt::format("{} gives {}, but the recorded job had {}",
                            options.num_npus ? "--num_npus" : input.choice_.num_npus_source(),
                            count_of(asked, "NPU"), count_of(input.num_npus_, "rank")),
                "`etforge export RECORDING -o job.workload` makes a workload that takes more NPUs");
  }
  input.origin = {name};
  if (options.step) input.origin.parameters.emplace_back("step", std::to_string(*options.step));
  input.warnings = std::exchange(conversion.report.statistics.warnings, {});
  input.conversion = std::move(conversion.report);
  input.warn_of_stand_ins();
  input.check_platform(settings.platform);
  return input;
}

void Input::warn_of_stand_ins() {
  const std::vector<Rank> recorded = recorded_ranks_by_graph(set);
  std::vector<Rank> missing;
  for (Rank rank = 0; rank < set.num_npus(); ++rank) {
    if (recorded[set.graph_of[rank]] == 0) missing.push_back(rank);
  }
  if (missing.empty()) return;
  warnings.push_back(
      as_warning({.code = code::kStandIns,
                  .message = fmt::format(
                      "{} {} of {} {} missing from the recording; stand-ins take {} part in "
                      "communication, which keeps its recorded durations, waits included",
                      missing.size() == 1 ? "rank" : "ranks", format_ranks(missing), set.num_npus(),
                      missing.size() == 1 ? "is" : "are", missing.size() == 1 ? "its" : "their"),
                  .hint = "record every rank, to tell transfer from waiting",
                  .ranks = missing}));
}

}  // namespace etforge
