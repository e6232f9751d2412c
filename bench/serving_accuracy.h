// `serve` against the measured servers of the reference data.
#pragma once

#include <vector>

#include "etforge/api/api.h"
#include "etforge/base/files.h"

namespace etforge::bench {

struct ServingRow {
  std::string id;
  std::string group;
  bool is_held_out = false;  // From the fit.
  api::ServeRequest request;
  double ttft = 0;  // The measured means, in nanoseconds.
  double tpot = 0;
  double tokens_per_second = 0;
};

// Those of runs.tsv that are not suspect and have `filter` in their id.
std::vector<ServingRow> serving_rows(const Path& folder, std::string_view filter);

void report_serving(const std::vector<ServingRow>& rows);
void report_replays(const Path& folder);
// Prints the constants that suit the rows that are not held out. `only` is as in "vllm hopper".
void fit_serving(const std::vector<ServingRow>& rows, std::string_view only);

}  // namespace etforge::bench
