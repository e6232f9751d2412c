#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "etforge/base/limits.h"
#include "etforge/trace/shape.h"

namespace etforge {

struct WorkloadOptions {
  std::map<std::string, std::string> settings;  // As after --set.
  std::optional<Rank> num_npus;
  std::string num_npus_source = "--num_npus";  // For messages.
  Rank usual_num_npus = 64;                    // Without `num_npus`, if the mesh can stretch to it.
  // The network for so many NPUs. Called only if the workload asks, from one thread at a time.
  std::function<Shape(Rank num_npus)> shape = [](Rank count) { return Shape{{count}}; };
  bool fold = true;
  Limits limits;
};

}  // namespace etforge
