#pragma once

#include "etforge/api/options.h"
#include "etforge/base/output/shards.h"

namespace etforge::api {

inline Option shard_option(Text& shard) {
  return {"shard", "I/N", "Do part I, from 0, of N; or auto, under mpirun, srun or a Slurm array",
          &shard};
}

// Throws Error.
Shard shard_of(const Text& given);

}  // namespace etforge::api
