#include "etforge/search/result_rows.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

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

constexpr std::string_view kShareEnding = "share";
constexpr std::string_view kBytesEnding = "bytes";

struct VariedQuantity {
  std::string_view ending;
  double value;
};

std::optional<VariedQuantity> quantity_of(std::string_view text) {
  struct BaseUnit {
    Measure measure;
    std::string_view ending;
    double factor;
  };
  static constexpr auto kBaseUnits =
      std::to_array<BaseUnit>({{measures::kBytes, kBytesEnding, 1},
                               {measures::kTime, "ns", 1},
                               {measures::kFlops, "flops", 1},
                               {measures::kBandwidth, "bytes_per_second", kNanosecondsPerSecond},
                               {measures::kFlopRate, "flops_per_second", kNanosecondsPerSecond}});
  // Ranks or a pattern may come first, as in 0-3=20%. Without them, npos + 1 is 0.
  if (const std::optional<double> percent = parse_percent(text.substr(text.rfind('=') + 1)))
    return VariedQuantity{kShareEnding, *percent / 100};
  for (const BaseUnit& unit : kBaseUnits) {
    if (const std::optional<double> value = parse_quantity(text, unit.measure))
      return VariedQuantity{unit.ending, *value * unit.factor};
  }
  return std::nullopt;
}

// Hides the rounding errors of a change of units, and writes whole numbers as integers.
Json plain_number(double value) {
  constexpr double kLargestExact = 0x1p53;
  if (value != std::floor(value) || std::abs(value) > kLargestExact)
    value = parse_double(fmt::format("{:.15g}", value)).value_or(value);
  if (value == std::floor(value) && std::abs(value) < 0x1p63)
    return static_cast<std::int64_t>(value);
  return value;
}

// The keys of the rows' members `part`, in the order in which they first appear.
std::vector<std::string> keys_within(std::span<const Json> rows, std::string_view part) {
  std::vector<std::string> names;
  for (const Json& row : rows) {
    for (const std::string& name : row[part].keys()) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

}  // namespace

void SettingTypes::observe(const Settings& settings) {
  for (const auto& [name, value] : settings) {
    const Json::Kind kind = typed_setting(name, value).kind();
    Json::Kind& common = kinds_.try_emplace(name, kind).first->second;
    if (common != kind) common = Json::Kind::kString;
    if (const std::optional<VariedQuantity> quantity = quantity_of(value))
      endings_.try_emplace(name, quantity->ending);
  }
}

Json SettingTypes::start_row(const Settings& settings) const {
  Json set = Json::object();
  Json quantities = Json::object();
  for (const auto& [name, value] : settings) {
    set.add(name,
            kinds_.at(name) == Json::Kind::kString ? Json(value) : typed_setting(name, value));
    const auto ending = endings_.find(name);
    if (ending == endings_.end()) continue;
    std::optional<VariedQuantity> quantity = quantity_of(value);
    // Among other units, a number without one could mean anything, unless it is 0.
    if (const std::optional<double> bare = parse_double(value);
        bare && (*bare == 0 || ending->second == kBytesEnding || ending->second == kShareEnding))
      quantity = {ending->second, *bare};
    if (quantity)
      quantities.add(fmt::format("{}_{}", name, quantity->ending), plain_number(quantity->value));
  }
  Json row = Json::object({{"set", std::move(set)}});
  if (!quantities.keys().empty()) row.add("quantities", std::move(quantities));
  return row;
}

std::vector<std::string> figures_of(const Json& row) {
  std::vector<std::string> figures;
  for (const std::string& key : row.keys()) {
    if (key == "set" || key == "quantities") continue;
    if (row[key].keys().empty()) figures.push_back(key);
    for (const std::string& inner : row[key].keys())
      figures.push_back(fmt::format("{}.{}", key, inner));
  }
  return figures;
}

std::string rows_csv(std::span<const Json> rows, std::vector<std::string> figures) {
  const std::vector<std::string> names = keys_within(rows, "set");
  const std::vector<std::string> quantities = keys_within(rows, "quantities");
  std::erase_if(figures,
                [&](const std::string& key) { return std::ranges::count(names, key) > 0; });
  std::string text;
  const auto add_line = [&](const auto& of_setting, const auto& of_figure,
                            const auto& of_quantity) {
    for (const std::string& name : names) text += csv_cell(of_setting(name)) + ',';
    for (const std::string& key : figures) text += csv_cell(of_figure(key)) + ',';
    for (const std::string& key : quantities) text += csv_cell(of_quantity(key)) + ',';
    text.back() = '\n';
  };
  add_line(std::identity(), std::identity(), [&](const std::string& key) {
    const bool is_taken = std::ranges::count(names, key) + std::ranges::count(figures, key) > 0;
    return is_taken ? "quantities." + key : key;
  });
  for (const Json& row : rows) {
    add_line([&](const std::string& name) { return row["set"][name].text(); },
             [&](const std::string& key) {
               const auto [outer, inner] = split_key(key);
               return (inner.empty() ? row[outer] : row[outer][inner]).text();
             },
             [&](const std::string& key) { return row["quantities"][key].text(); });
  }
  return text;
}

}  // namespace etforge
