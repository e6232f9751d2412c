#include "etforge/search/result_rows.h"

#include <algorithm>

#include "etforge/base/output/csv.h"
#include "etforge/system/keys.h"

namespace etforge {
namespace {

Json typed_setting(const std::string& name, const std::string& value) {
  if (name == "dims" || name == "system") return value;
  if (const std::optional<std::uint64_t> whole = parse_unsigned(value)) return *whole;
  if (const std::optional<double> number = parse_double(value)) return *number;
  if (value == "true" || value == "false") return value == "true";
  return value;
}

}  // namespace

void SettingTypes::observe(const Settings& settings) {
  for (const auto& [name, value] : settings) {
    const Json::Kind kind = typed_setting(name, value).kind();
    Json::Kind& common = kinds_.try_emplace(name, kind).first->second;
    if (common != kind) common = Json::Kind::kString;
  }
}

Json SettingTypes::start_row(const Settings& settings) const {
  Json set = Json::object();
  for (const auto& [name, value] : settings)
    set.add(name,
            kinds_.at(name) == Json::Kind::kString ? Json(value) : typed_setting(name, value));
  return Json::object({{"set", std::move(set)}});
}

std::string rows_csv(std::span<const Json> rows, std::vector<std::string> figures) {
  std::vector<std::string> names;
  for (const Json& row : rows) {
    for (const std::string& name : row["set"].keys()) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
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
             [&](const std::string& key) {
               const auto [outer, inner] = split_key(key);
               return (inner.empty() ? row[outer] : row[outer][inner]).text();
             });
  }
  return text;
}

}  // namespace etforge
