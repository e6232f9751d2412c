#include "etforge/api/commands/sweep_page.h"

#include <set>

#include "etforge/analysis/report/page.h"
#include "etforge/api/commands/row_command.h"

namespace etforge::api {
namespace {

// Keeps the best results, and the front wherever it lies.
void shorten_for_page(SweepResult& result) {
  std::set<Settings> kept;
  for (const SweepResult::Row& row : result.front()) kept.insert(row.settings);
  for (std::size_t i = 0; i < result.results.size() && kept.size() < kMostRowsOfPage; ++i)
    kept.insert(result.results[i].settings);
  std::erase_if(result.results,
                [&](const SweepResult::Row& row) { return !kept.contains(row.settings); });
  result.rejected.resize(std::min(result.rejected.size(), kMostRowsOfPage));
}

}  // namespace

std::string sweep_page(const SweepRequest& request, InputOptions input, SweepResult result,
                       const Session& session) {
  const InputSource& source = request.inputs[0];
  Json data = Json::object({{"input", source.name},
                            {"num_results", result.results.size()},
                            {"num_rejected", result.rejected.size()},
                            {"findings", findings_for_page(session.findings())}});
  shorten_for_page(result);
  Json sweep = result.to_json();
  if (has_command_line(source)) {
    input.compile(source.name);
    Timing timing = request.timing;
    const auto commands_of = [&](const std::vector<SweepResult::Row>& rows) {
      Json commands = Json::array();
      for (const SweepResult::Row& row : rows) {
        Job job = job_with_settings(request.job, input, row.settings);
        commands.push(command_line(
            "simulate", source.name,
            joined({options_of(job), what_if_options(job), options_of(timing)}), session.limits()));
      }
      return commands;
    };
    sweep.add("commands", Json::object({{"results", commands_of(result.results)},
                                        {"rejected", commands_of(result.rejected)}}));
  }
  data.add("sweep", packed(sweep));
  return page_of("sweep", "Sweep of " + source.name, data);
}

}  // namespace etforge::api
