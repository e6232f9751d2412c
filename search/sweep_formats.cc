#include <array>

#include "etforge/search/result_rows.h"
#include "etforge/search/sweep.h"

namespace etforge {
namespace {

SettingTypes types_of(const SweepResult& result) {
  SettingTypes types;
  for (const std::vector<SweepResult::Row>* rows : {&result.results, &result.rejected}) {
    for (const SweepResult::Row& row : *rows) types.observe(row.settings);
  }
  return types;
}

std::string_view status_of(const Trial& trial) {
  if (!trial.is_timed()) return "rejected";
  return trial.fits() ? "ok" : "does_not_fit";
}

Json row_json(const SweepResult::Row& row, const SettingTypes& types, EngineKind engine) {
  Json json = row.trial.to_json(types.start_row(row.settings));
  json.add("engine", name_of(engine));
  return json;
}

}  // namespace

Json SweepResult::to_json() const {
  constexpr std::array kRankings = {"step_time", "time_per_token", "time_per_sample"};
  const SettingTypes types = types_of(*this);
  const auto list = [&](const std::vector<Row>& rows) {
    Json all = Json::array();
    for (const Row& row : rows) all.push(row_json(row, types, engine));
    return all;
  };
  return Json::object({{"configurations", configurations},
                       {"dropped_for_memory", dropped_for_memory},
                       {"dropped_as_slow", dropped_as_slow},
                       {"untried", untried},
                       {"ranked_by", kRankings.at(static_cast<std::size_t>(ranking))},
                       {"held_fixed", Json::array(held_fixed)},
                       {"results", list(results)},
                       {"front", list(front())},
                       {"rejected", list(rejected)}});
}

std::string SweepResult::to_csv() const {
  const SettingTypes types = types_of(*this);
  std::vector<Json> rows;
  for (const std::vector<Row>* part : {&results, &rejected}) {
    for (const Row& row : *part) {
      rows.emplace_back(row_json(row, types, engine)).add("status", status_of(row.trial));
    }
  }
  std::vector<std::string> figures = Trial{.reason = "any",
                                           .steps = 1,
                                           .peak_memory = 1,
                                           .reserved_memory = 1,
                                           .stack = "any",
                                           .tokens = 1,
                                           .samples = 1,
                                           .flop_utilisation = 1}
                                         .to_json(Json::object())
                                         .keys();
  // New columns come last, since scripts may count on the places of the others.
  figures.insert(figures.end(), {"status", "engine", "system", "bus_bytes_per_second"});
  return rows_csv(rows, std::move(figures));
}

}  // namespace etforge
