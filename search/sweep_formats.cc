#include <algorithm>
#include <map>

#include "etforge/base/output/csv.h"
#include "etforge/search/sweep.h"

namespace etforge {
namespace {

// Numbers and booleans keep their type, unless another value of the same setting lacks it.
class RowWriter {
 public:
  explicit RowWriter(const SweepResult& result) {
    for (const std::vector<SweepResult::Row>* rows : {&result.results, &result.rejected}) {
      for (const SweepResult::Row& row : *rows) {
        for (const auto& [name, value] : row.settings) {
          const Json::Kind kind = typed(name, value).kind();
          Json::Kind& common = kinds_.try_emplace(name, kind).first->second;
          if (common != kind) common = Json::Kind::kString;
        }
      }
    }
  }

  Json json_of(const SweepResult::Row& row) const {
    Json settings = Json::object();
    for (const auto& [name, value] : row.settings)
      settings.add(name, kinds_.at(name) == Json::Kind::kString ? Json(value) : typed(name, value));
    return row.trial.to_json(Json::object({{"set", settings}}));
  }

 private:
  static Json typed(const std::string& name, const std::string& value) {
    if (name == "dims" || name == "system") return value;
    if (const std::optional<std::uint64_t> whole = parse_unsigned(value)) return *whole;
    if (const std::optional<double> number = parse_double(value)) return *number;
    if (value == "true" || value == "false") return value == "true";
    return value;
  }

  std::map<std::string, Json::Kind> kinds_;
};

std::string_view status_of(const Trial& trial) {
  if (!trial.is_timed()) return "rejected";
  return trial.fits() ? "ok" : "does_not_fit";
}

}  // namespace

Json SweepResult::to_json() const {
  constexpr std::array kRankings = {"step_time", "time_per_token", "time_per_sample"};
  const RowWriter writer(*this);
  const auto list = [&](const std::vector<Row>& rows) {
    Json all = Json::array();
    for (const Row& row : rows) all.push(writer.json_of(row));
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
  const RowWriter writer(*this);
  std::vector<std::string> names;
  std::vector<Json> rows;
  for (const std::vector<Row>* part : {&results, &rejected}) {
    for (const Row& row : *part) {
      rows.emplace_back(writer.json_of(row)).add("status", status_of(row.trial));
      for (const auto& [name, value] : row.settings) {
        if (std::ranges::count(names, name) == 0) names.push_back(name);
      }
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
  figures.emplace_back("status");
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
