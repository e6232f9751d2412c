#include "etforge/search/variation.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "etforge/base/thousands.h"
#include "etforge/search/ranges.h"

namespace etforge {
namespace {

constexpr std::size_t kMostCombinations = 1'000'000;

[[noreturn]] void refuse_so_many() {
  throw Error(code::kBadSweep,
              fmt::format("these are more than {} combinations", format_count(kMostCombinations)));
}

// Splits at separators outside brackets, so that a value may be a list.
std::vector<std::string_view> split_outside_lists(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    depth += static_cast<int>(text[i] == '[') - static_cast<int>(text[i] == ']');
    if (text[i] != separator || depth != 0) continue;
    parts.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  parts.push_back(text.substr(start));
  return parts;
}

std::uint64_t whole_number(const std::string& name, const std::string& value, std::uint64_t most) {
  const std::uint64_t number = parse_unsigned(value).value_or(0);
  if (number > 0 && number <= most) return number;
  throw Error(code::kBadSetting,
              fmt::format("{} takes a whole number from 1 to {}, not `{}`", name, most, value));
}

bool is_slow_part(const std::string& name) { return name == "slow_rank" || name == "slow_link"; }

// Splits the values of slow_rank or slow_link. Rank lists have commas, so a value ends only at `%`.
std::vector<std::string> slow_part_values(const std::string& name, std::string_view text) {
  std::vector<std::string> values(1);
  for (const std::string_view item : split_outside_lists(text, ',')) {
    if (values.back().ends_with('%')) values.emplace_back();
    values.back().append(values.back().empty() ? "" : ",").append(item);
  }
  for (const std::string& value : values) slow_part_setting(name, value);
  return values;
}

bool is_system_choice(const std::string& name) {
  return name == "stack" || name == "fabric" || name == "placement";
}

}  // namespace

Variation Variation::parse(std::string_view text, bool has_spans) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0)
    throw Error(code::kUsage, fmt::format("--vary takes NAME=VALUES, not `{}`", text),
                "as in --vary tp=1,2,4");
  Variation variation{std::string(text.substr(0, equals))};
  if (is_slow_part(variation.name)) {
    variation.values = slow_part_values(variation.name, text.substr(equals + 1));
    return variation;
  }
  refuse_thousands_commas(text.substr(equals + 1));
  for (const std::string_view item : split_outside_lists(text.substr(equals + 1), ',')) {
    if (item.empty()) throw Error(code::kUsage, fmt::format("`{}` has an empty value", text));
    // Refuse `a..b`, since users disagree on whether it includes b.
    if (const std::size_t dots = item.find("..");
        !has_spans && dots != std::string_view::npos && starts_with_number(item.substr(0, dots))) {
      throw Error(code::kUsage, fmt::format("`{}` does not say whether its end counts", item),
                  fmt::format("write {}:{}, which includes it", item.substr(0, dots),
                              item.substr(dots + 2)));
    }
    const bool is_ratio = variation.name.ends_with("oversubscription") &&
                          std::ranges::count(item, ':') == 1 &&
                          (item.starts_with("1:") || item.ends_with(":1"));
    if (is_ratio) {
      variation.values.emplace_back(item.ends_with(":1") ? item.substr(0, item.size() - 2)
                                                         : item.substr(2));
    } else if (const std::size_t colon = item.find(':');
               colon != std::string_view::npos && starts_with_number(item.substr(0, colon))) {
      std::ranges::move(values_of_range(item, kMostCombinations + 1),
                        std::back_inserter(variation.values));
      if (variation.values.size() > kMostCombinations) refuse_so_many();
    } else {
      variation.values.emplace_back(item);
    }
  }
  std::set<std::string> seen;
  std::erase_if(variation.values,
                [&](const std::string& value) { return !seen.insert(value).second; });
  return variation;
}

void check_variations(const std::vector<Variation>& variations) {
  for (const Variation& variation : variations) {
    if (std::ranges::count(variations, variation.name, &Variation::name) > 1)
      throw Error(code::kUsage, fmt::format("{} is varied twice", variation.name));
    if (variation.name == "layout" && variation.values != std::vector<std::string>{"auto"})
      throw Error(code::kUsage, "layout takes only the value auto");
  }
}

std::vector<Settings> all_combinations(const std::vector<Variation>& variations) {
  std::vector<Settings> all(1);
  for (const Variation& variation : variations) {
    if (all.size() * variation.values.size() > kMostCombinations) refuse_so_many();
    std::vector<Settings> longer;
    for (const Settings& start : all) {
      for (const std::string& value : variation.values)
        longer.emplace_back(start).emplace_back(variation.name, value);
    }
    all = std::move(longer);
  }
  return all;
}

InputOptions with_settings(InputOptions options, const Settings& settings) {
  const auto is_jitter = [&](const Settings::value_type& setting) {
    return setting.first == "system.jitter" ||
           (setting.first == "jitter" &&
            (setting.second.ends_with('%') || !options.has_parameter("jitter")));
  };
  const bool has_jitter =
      std::ranges::any_of(options.settings, is_jitter) || std::ranges::any_of(settings, is_jitter);
  for (const auto& [name, value] : settings) {
    if (name == "num_npus") {
      options.num_npus = whole_number(name, value, options.limits.max_npus);
    } else if (name == "dims") {
      options.shape.dims = Shape::parse(value);
    } else if (name == "num_dims") {
      options.shape.num_dims = whole_number(name, value, kMostDimensions);
    } else if (name == "system") {
      options.system = value;
    } else if ((is_system_choice(name) && !options.has_parameter(name)) ||
               (name == "jitter" && is_jitter({name, value})) ||
               (name == "seed" && (has_jitter || !options.has_parameter(name)))) {
      options.settings.emplace_back("system." + name, value);
    } else if (is_slow_part(name)) {
      options.settings.push_back(slow_part_setting(name, value));
    } else if (name == "host" && !options.has_parameter(name)) {
      options.what_if.host = parse_share("host", value);
    } else if (name == "scale" && value.find('=') != std::string::npos) {
      options.what_if.scales.push_back(WhatIf::Scale::parse(value));
    } else if (name == "expand") {
      options.expansions.push_back(value);
    } else {
      options.settings.emplace_back(name, value);
    }
  }
  return options;
}

Diagnostic overridden_warning(std::string_view flag_start, std::string_view name) {
  return as_warning({code::kIgnoredSetting,
                     fmt::format("{0}{1} has no effect, since {1} is varied", flag_start, name),
                     "leave it out, or add its value to --vary"});
}

Diagnostics find_overridden(const InputOptions& options, const std::vector<Variation>& variations) {
  const std::map<std::string, bool> is_flag_given = {
      {"num_npus", options.num_npus.has_value()},
      {"dims", options.shape.dims.has_value()},
      {"num_dims", options.shape.num_dims.has_value()},
      {"host", options.what_if.host.has_value()},
      {"system", !options.system.empty()}};
  Diagnostics warnings;
  for (const Variation& variation : variations) {
    const std::string& name = variation.name;
    const bool is_flag = is_flag_given.contains(name)
                             ? is_flag_given.at(name)
                             : (name == "jitter" || name == "seed" || is_system_choice(name)) &&
                                   find_setting(options.settings, "system." + name);
    if (is_flag || find_setting(options.settings, name))
      warnings.push_back(overridden_warning(is_flag ? "--" : "--set ", name));
  }
  return warnings;
}

bool varies_layout(const std::vector<Variation>& variations) {
  return std::ranges::count(variations, "layout", &Variation::name) > 0;
}

std::string settings_text(const Settings& settings) {
  std::string text;
  for (const auto& [name, value] : settings)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  return text;
}

}  // namespace etforge
