#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "etforge/base/diagnostic.h"
#include "etforge/base/json.h"

namespace etforge::api {

// What a command gives. A failure is a result too: its findings hold an error.
struct Result {
  Json values = Json::object();    // docs/commands.md lists the keys. Most failures leave none.
  std::string text;                // The same for people to read.
  std::vector<std::string> notes;  // What was written where, and what the workload printed.
  Diagnostics findings;

  bool ok() const { return !has_errors(findings); }
  // Null if the key is absent.
  const Json& operator[](std::string_view key) const { return values[key]; }
  // The values and the findings, as `--json` writes them.
  Json to_json() const;
};

}  // namespace etforge::api
