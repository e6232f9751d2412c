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
  // Returns an object with the key `set`.
  Json start_row(const Settings& settings) const;

 private:
  std::map<std::string, Json::Kind> kinds_;
};

// A column for each setting, and then for each of `figures`, such as "fits" or "ttft_ns.p90".
std::string rows_csv(std::span<const Json> rows, std::vector<std::string> figures);

}  // namespace etforge
