// One of several processes that split a job and communicate only through a shared file system.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "etforge/base/files.h"

namespace etforge {

struct Shard {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
  // If the shards are the tasks of a job array, this is the number of its first task.
  std::optional<std::uint32_t> first_task;

  bool owns(std::uint64_t item) const { return item % count == index; }
};

// Collects each shard's part of an output folder in `<folder>.shards`, until the last shard joins
// them. Throws Error.
class ShardParts {
 public:
  // Parts belong together only if they have the same `job`. If this job array reruns some tasks of
  // an unfinished one, each task takes over the shard that it had in that array.
  ShardParts(const Path& folder, std::uint64_t job, Shard shard);

  const Shard& shard() const { return shard_; }
  // The folder for this shard's part. It must be written atomically.
  Path own_part() const { return job_ / std::to_string(shard_.index); }
  // Call join() once this shard's part is written. It returns the shards that are still missing. If
  // there are none, one process calls finish() with the folders of all parts.
  using Finish = std::function<void(const std::vector<Path>& parts)>;
  std::vector<std::uint32_t> join(const Finish& finish) const;

 private:
  Shard shard_;
  Path job_;
};

// Returns a diagnostic that lists the missing shards if a sharded write of `folder` is unfinished.
std::optional<Diagnostic> find_missing_shards(const Path& folder);

}  // namespace etforge
