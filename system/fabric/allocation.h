#pragma once

#include <string>
#include <vector>

#include "etforge/system/fabric.h"
#include "etforge/system/placement.h"

namespace etforge {

// What one of several jobs asks of a fabric.
struct Allotment {
  std::string name;
  Placement placement;
  Rank ranks = 0;
  Rank ranks_in_machine = 1;  // If the job were alone.
};

// The fewest NPUs, in whole machines, that hold the jobs.
std::uint64_t npus_needed(const std::vector<Allotment>& jobs, Rank machine_size);

// The NPU of each rank of each job. Listed NPUs are given out first, and then each other job in
// turn takes whole machines that are still free. Throws Error if lists overlap, or if the fabric is
// too small.
std::vector<std::vector<Rank>> allocate_npus(const std::vector<Allotment>& jobs,
                                             const Fabric& fabric, std::uint64_t seed);

}  // namespace etforge
