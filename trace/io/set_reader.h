#pragma once

#include <functional>
#include <optional>

#include "etforge/base/progress.h"
#include "etforge/trace/io/rank_files.h"
#include "etforge/trace/shape.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

struct SetReadOptions {
  // How many ranks there should be at least. Those without a file get an empty graph.
  Rank num_npus = 0;
  std::optional<Path> group_file;
  // Returns the network shape for `num_npus` and an involved_dim with `flags` entries. It is called
  // only if a collective leaves a dimension out.
  std::function<Shape(Rank num_npus, std::size_t flags)> shape;
  bool fold = true;  // Whether ranks whose files differ only in peers and groups share a graph.
  Limits limits;
  Progress progress;
  // For a set that is not stored as .et files, these replace the reading of each rank's file and of
  // the group file.
  std::function<TraceFile(const std::string& path, const ReadOptions&)> read = read_trace_file;
  std::optional<std::string> group_text;
};

// Reads all files in parallel. Throws Error on one that cannot be read.
TraceSet read_trace_set(const RankFiles& files, const SetReadOptions& options);

}  // namespace etforge
