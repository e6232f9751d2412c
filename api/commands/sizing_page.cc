#include "etforge/api/commands/sizing_page.h"

#include <map>

#include "etforge/analysis/report/page.h"
#include "etforge/api/commands/row_command.h"
#include "etforge/api/commands/sweep_page.h"
#include "etforge/api/commands/varied_server.h"

namespace etforge::api {
namespace {

// By the name of each list of Sizing::to_json(), and in its order.
std::map<std::string, Texts> commands_by_list(const SweepRequest& request,
                                              const InputOptions& input, const Sizing& sizing) {
  std::map<std::string, Texts> commands;
  if (!has_command_line(request.inputs[0])) return commands;
  const auto add = [&](const char* list, const Sizing::Row& row, const Sizing::Point* point) {
    if (commands[list].size() < kMostRowsOfPage)
      commands[list].push_back(serve_command(request, input, row, point));
  };
  for (const Sizing::Row& row : sizing.results) {
    add("results", row, &row.point());
    for (const Sizing::Point& point : row.points) add("points", row, &point);
  }
  for (const Sizing::Row& row : sizing.rejected) add("rejected", row, nullptr);
  return commands;
}

}  // namespace

std::string sizing_page(const SweepRequest& request, const InputOptions& input,
                        const Sizing& sizing, const Diagnostics& findings) {
  const std::string& name = request.inputs[0].name;
  Json data = Json::object({{"input", name}, {"findings", findings_for_page(findings)}});
  Json sweep = sizing.to_json();
  std::map<std::string, Texts> lines = commands_by_list(request, input, sizing);
  Json commands = Json::object();
  for (const std::string list : {"results", "points", "rejected"}) {
    const std::span<const Json> rows = sweep[list].items();
    data.add("num_" + list, rows.size());
    sweep.set(list, Json::array(rows.first(std::min(rows.size(), kMostRowsOfPage))));
    commands.add(list, Json::array(lines[list]));
  }
  sweep.add("commands", std::move(commands));
  data.add("sweep", packed(sweep));
  return page_of("sizing", "Sizing of " + name, data);
}

}  // namespace etforge::api
