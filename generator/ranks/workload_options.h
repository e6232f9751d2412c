#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "etforge/base/limits.h"
#include "etforge/trace/shape.h"

namespace etforge {

namespace language {
struct ProbeReport;
struct SearchState;
}  // namespace language

struct WorkloadOptions {
  std::map<std::string, std::string> settings;  // As after --set.
  // A stack's defaults for the parameters that the bundled library declares first.
  std::map<std::string, std::string> defaults;
  std::optional<Rank> num_npus;
  std::string num_npus_source = "--num_npus";  // For messages.
  Rank usual_num_npus = 64;  // Used if `num_npus` is unset and the mesh can have this size.
  // Returns the network's shape. Called only if the workload needs it, and never concurrently.
  std::function<Shape(Rank num_npus)> shape = [](Rank count) { return Shape{{count}}; };
  bool fold = true;
  // Whether a large set whose ranks differ only in their compute nodes may be an outline.
  bool allows_outline = false;
  Limits limits;
  language::ProbeReport* probe = nullptr;   // Set if a search runs the workload as a probe.
  language::SearchState* search = nullptr;  // Set if the program is a search file.
};

}  // namespace etforge
