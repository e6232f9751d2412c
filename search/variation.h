// What a sweep varies. Everything here throws Error.
#pragma once

#include <string>
#include <vector>

#include "etforge/input/input.h"

namespace etforge {

struct Variation {
  // From "tp=1,2,4", "layers=8:32:8" or "size=1KiB:1GiB:x4". With `has_spans`, "10..20" is one
  // value, and is otherwise refused.
  static Variation parse(std::string_view text, bool has_spans = false);

  std::string name;
  std::vector<std::string> values;
};

// Refuses a name that is varied twice, and a `layout` that is not auto.
void check_variations(const std::vector<Variation>& variations);

// Each combination, with the last variation changing fastest.
std::vector<Settings> all_combinations(const std::vector<Variation>& variations);

// A name is that of a flag (num_npus, dims, num_dims, system, expand, slow_rank, slow_link,
// jitter and with that its seed), or else one that --set takes.
InputOptions with_settings(InputOptions options, const Settings& settings);

// "tp=8 pp=4"
std::string settings_text(const Settings& settings);

// For a name that is both given and varied. `flag_start` is "--" or "--set ".
Diagnostic overridden_warning(std::string_view flag_start, std::string_view name);
// Warnings of what is both given and varied.
Diagnostics find_overridden(const InputOptions& options, const std::vector<Variation>& variations);

bool varies_layout(const std::vector<Variation>& variations);

}  // namespace etforge
