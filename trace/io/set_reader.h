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
  // The network that gives involved_dim its meaning, for so many NPUs and flags. Called only if a
  // collective leaves a dimension out.
  std::function<Shape(Rank num_npus, std::size_t flags)> shape;
  bool fold = true;  // Whether ranks whose files differ only in peers and groups share a graph.
  Limits limits;
  Progress progress;
  // For a set that is not kept as .et files: what stands in for reading one, and for the group
  // file's text.
  std::function<TraceFile(const std::string& path, const ReadOptions&)> read = read_trace_file;
  std::optional<std::string> group_text;
};

// Reads all files in parallel. Throws Error on one that cannot be read.
TraceSet read_trace_set(const RankFiles& files, const SetReadOptions& options);

}  // namespace etforge
