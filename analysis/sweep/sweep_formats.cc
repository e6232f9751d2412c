#include <algorithm>

#include "etforge/analysis/sweep/sweep.h"

namespace etforge {
namespace {

// Whole numbers and booleans keep their type.
Json setting_json(const std::string& value) {
  if (const std::optional<std::uint64_t> number = parse_unsigned(value)) return *number;
  if (value == "true" || value == "false") return value == "true";
  return value;
}

Json row_json(const SweepResult::Row& row) {
  Json settings = Json::object();
  for (const auto& [name, value] : row.settings) settings.add(name, setting_json(value));
  return row.trial.to_json(Json::object({{"set", settings}}));
}

// A spreadsheet would run text that starts like a formula.
std::string csv_cell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0 && !parse_double(text)) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace

Json SweepResult::to_json() const {
  const auto list = [](const std::vector<Row>& rows) {
    Json all = Json::array();
    for (const Row& row : rows) all.push(row_json(row));
    return all;
  };
  return Json::object({{"configurations", configurations},
                       {"dropped_for_memory", dropped_for_memory},
                       {"dropped_as_slow", dropped_as_slow},
                       {"untried", untried},
                       {"results", list(results)},
                       {"rejected", list(rejected)}});
}

std::string SweepResult::to_csv() const {
  std::vector<std::string> names;
  std::vector<Json> rows;
  for (const std::vector<Row>* part : {&results, &rejected}) {
    for (const Row& row : *part) {
      rows.push_back(row_json(row));
      for (const auto& [name, value] : row.settings) {
        if (std::ranges::count(names, name) == 0) names.push_back(name);
      }
    }
  }
  std::vector<std::string> figures =
      Trial{.reason = "any", .steps = 1}.to_json(Json::object()).keys();
  std::erase_if(figures,
                [&](const std::string& key) { return std::ranges::count(names, key) > 0; });
  std::string text;
  const auto add_line = [&](const auto& of_setting, const auto& of_figure) {
    for (const std::string& name : names) text += csv_cell(of_setting(name)) + ',';
    for (const std::string& key : figures) text += csv_cell(of_figure(key)) + ',';
    text.back() = '\n';
  };
  add_line(std::identity(), std::identity());
  for (const Json& row : rows) {
    add_line([&](const std::string& name) { return row["set"][name].text(); },
             [&](const std::string& key) { return row[key].text(); });
  }
  return text;
}

}  // namespace etforge
