#pragma once

#include <optional>
#include <string>
#include <vector>

#include "etforge/generator/ranks/workload_options.h"

namespace etforge::language {

struct MeshAxis {
  std::string name;
  std::optional<Rank> size;  // Empty for `auto`.
};

// Returns the number of NPUs, and gives the `auto` axis its size. `mesh` may be empty. Throws Error
// if the numbers contradict each other.
Rank settle_mesh(std::vector<MeshAxis>& mesh, const WorkloadOptions& options);

}  // namespace etforge::language
