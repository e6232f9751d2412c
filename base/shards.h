// One job on several processes that share a file system, and nothing else.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "etforge/base/staged_folder.h"

namespace etforge {

struct Shard {
  std::uint32_t index = 0;
  std::uint32_t count = 1;

  bool owns(std::uint64_t item) const { return item % count == index; }
};

// The parts of an output folder wait in `<folder>.shards` until the last shard joins them. Throws
// Error.
class ShardParts {
 public:
  // Parts belong together only if they have the same `job`.
  ShardParts(const Path& folder, std::uint64_t job, Shard shard);

  // Where this shard is to put its part, whole or not at all.
  Path own_part() const { return job_ / std::to_string(shard_.index); }
  // Once that is there. Returns the shards that are still missing. If there are none, one process
  // calls finish(), with a function that adds the files of all parts to a folder.
  using AddFiles = std::function<void(const StagedFolder&)>;
  std::vector<std::uint32_t> join(const std::function<void(const AddFiles&)>& finish) const;

 private:
  Path job_;
  Shard shard_;
};

// If shards have begun to write this folder and not all have ended, says which are missing.
std::optional<Diagnostic> find_missing_shards(const Path& folder);

}  // namespace etforge
