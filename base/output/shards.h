// One job on several processes that share a file system, and nothing else.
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
  // Set if the shards are the tasks of a job array that are numbered on from this one.
  std::optional<std::uint32_t> first_task;

  bool owns(std::uint64_t item) const { return item % count == index; }
};

// The parts of an output folder wait in `<folder>.shards` until the last shard joins them. Throws
// Error.
class ShardParts {
 public:
  // Parts belong together only if they have the same `job`. If the shard is of an array that
  // repeats some tasks of an unfinished one, it becomes that task's shard.
  ShardParts(const Path& folder, std::uint64_t job, Shard shard);

  const Shard& shard() const { return shard_; }
  // Where this shard is to put its part, whole or not at all.
  Path own_part() const { return job_ / std::to_string(shard_.index); }
  // Once that is there. Returns the shards that are still missing. If there are none, one process
  // calls finish() with the folders of all parts.
  using Finish = std::function<void(const std::vector<Path>& parts)>;
  std::vector<std::uint32_t> join(const Finish& finish) const;

 private:
  Shard shard_;
  Path job_;
};

// If shards have begun to write this folder and not all have ended, says which are missing.
std::optional<Diagnostic> find_missing_shards(const Path& folder);

}  // namespace etforge
