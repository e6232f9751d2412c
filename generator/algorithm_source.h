#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "etforge/generator/workload.h"
#include "etforge/trace/chunk_schedule.h"

namespace etforge {

namespace language {
class Interpreter;
}

// The algorithms of one workload: its top-level functions of `kind` and a number of members. For
// one thread at a time. Everything here throws Error.
class AlgorithmSource {
 public:
  // The workload is run with `options`, once, when an algorithm is first needed.
  AlgorithmSource(const Workload& workload, WorkloadOptions options);
  ~AlgorithmSource();

  std::vector<std::string> names() const;
  // `name` is one of those. Empty if it has no such collective. Only its form has been checked.
  std::optional<ChunkSchedule> schedule(const std::string& name, CollectiveKind kind, Rank members);

 private:
  std::shared_ptr<const language::Program> program_;
  WorkloadOptions options_;
  std::unique_ptr<language::Interpreter> interpreter_;
};

}  // namespace etforge
