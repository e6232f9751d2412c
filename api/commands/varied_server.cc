#include "etforge/api/commands/varied_server.h"

#include <fmt/format.h>

#include "etforge/api/commands/row_command.h"
#include "etforge/api/commands/serving_options.h"

namespace etforge::api {

VariedServer varied_server(const SweepRequest& request, const Settings& settings) {
  constexpr std::string_view kPrefill = "prefill.";
  VariedServer varied{request.serving, request.job.seed};
  auto& [serving, seed, of_job] = varied;
  const Options options = options_of(serving);
  for (const auto& [name, value] : settings) {
    if (name == "prefix_cache") {
      const std::optional<bool> is_on = parse_boolean(value);
      if (!is_on)
        throw Error(code::kUsage, fmt::format("prefix_cache is true or false, not `{}`", value));
      serving.prefix_cache = *is_on;
    } else if (name.starts_with(kPrefill)) {
      serving.prefill_set.emplace_back(name.substr(kPrefill.size()), value);
    } else if (has_option(options, name)) {
      find_option(options, name).set(value);
    } else if (name == "seed") {
      seed = value;
    } else {
      of_job.emplace_back(name, value);
    }
  }
  return varied;
}

std::string serve_command(const SweepRequest& request, const InputOptions& input,
                          const Sizing::Row& row, const Sizing::Point* point) {
  auto [serving, seed, of_job] =
      varied_server(request, point ? row.settings_at(*point) : row.settings);
  // A search for the rate also chooses how many requests to send.
  if (point && point->rate && !serving.requests && !serving.num_requests)
    serving.num_requests = point->summary.completed;
  Job job = job_with_settings(request.job, input, of_job);
  job.seed = seed;
  return command_line("serve", request.inputs[0].name,
                      joined({options_of(job), options_of(serving)}), input.limits);
}

}  // namespace etforge::api
