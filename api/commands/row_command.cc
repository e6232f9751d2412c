#include "etforge/api/commands/row_command.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/search/variation.h"

namespace etforge::api {
namespace {

std::string flags_of(const Option& option) {
  std::string flags;
  for (const std::string& text : option.texts()) {
    flags += fmt::format(" --{}", option.name);
    if (!option.value.empty()) flags += " " + shell_word(text);
  }
  return flags;
}

}  // namespace

bool has_command_line(const InputSource& source) { return !source.workload_text && !source.traces; }

Job job_with_settings(Job job, const InputOptions& input, const Settings& settings) {
  const InputOptions varied = with_settings(input, settings);
  // These flags are among the settings already. As flags, they would outrank what is varied.
  job.set = varied.settings;
  job.slow_rank = job.slow_link = {};
  for (Text* flag : {&job.stack, &job.fabric, &job.placement, &job.jitter, &job.seed})
    flag->reset();

  job.num_npus = varied.num_npus;
  job.num_dims = varied.shape.num_dims;
  job.expand = varied.expansions;
  if (!varied.system.empty()) job.system = varied.system;
  for (const auto& setting : settings) {
    if (std::ranges::count(varied.settings, setting) > 0) continue;
    const auto& [name, value] = setting;
    if (name == "dims") job.dims = value;
    if (name == "host") job.host = value;
    if (name == "scale") job.scale.push_back(value);
  }
  return job;
}

std::string command_line(std::string_view command, const std::string& input, const Options& options,
                         Limits limits) {
  // Only a file can have a name that looks like a flag.
  std::string line = fmt::format("etforge {} {}", command,
                                 shell_word(input.starts_with('-') ? "./" + input : input));
  for (const Option& option : options) line += flags_of(option);
  Limits usual;
  const Options usual_options = options_of(usual);
  for (const Option& option : options_of(limits)) {
    // The usual limit on memory is the machine's, which another machine should not inherit.
    if (option.name == "max_memory") continue;
    const std::string flags = flags_of(option);
    if (flags != flags_of(find_option(usual_options, std::string(option.name)))) line += flags;
  }
  return line;
}

}  // namespace etforge::api
