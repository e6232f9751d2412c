#pragma once

#include "etforge/base/output/shards.h"
#include "etforge/cli/arguments.h"

namespace etforge::cli {

inline constexpr Flag kShardFlag{
    "shard", "I/N", "Do part I, from 0, of N; or auto, under mpirun, srun or a Slurm array"};

// Throws Error.
Shard shard_of(const Arguments& arguments);

}  // namespace etforge::cli
