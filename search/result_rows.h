// The rows of a sweep's result, as JSON and as CSV.
#pragma once

#include <map>
#include <span>

#include "etforge/base/json.h"
#include "etforge/base/settings.h"

namespace etforge {

// Numbers and booleans keep their type, unless another value of the same setting lacks it.
class SettingTypes {
 public:
  // Call it for every row before the first start_row().
  void observe(const Settings& settings);
  // Returns an object with the key `set`. If any setting has a unit, the key `quantities` has those
  // in base units, under names such as `size_bytes` and `jitter_share`.
  Json start_row(const Settings& settings) const;

 private:
  std::map<std::string, Json::Kind> kinds_;
  // Of the settings that have a unit in some row, the ending of their quantity's name.
  std::map<std::string, std::string_view> endings_;
};

// Returns the figures of `row` as rows_csv() names them.
std::vector<std::string> figures_of(const Json& row);

// A column for each setting, then for each of `figures`, such as "fits" or "ttft_ns.p90", and then
// for each quantity. A setting hides a figure of its name, and a quantity whose name is taken gets
// `quantities.` before it.
std::string rows_csv(std::span<const Json> rows, std::vector<std::string> figures);

}  // namespace etforge
