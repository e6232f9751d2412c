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

// The collective algorithms that a workload defines: its top-level functions that take `kind` and a
// number of members. It is not thread-safe. Everything here throws Error.
class AlgorithmSource {
 public:
  // The workload is run with `options`, once, when an algorithm is first needed.
  AlgorithmSource(const Workload& workload, WorkloadOptions options);
  ~AlgorithmSource();

  std::vector<std::string> names() const;
  // `name` is one of names(). Empty if the algorithm lacks this kind. The result is not yet proved.
  std::optional<ChunkSchedule> schedule(const std::string& name, CollectiveKind kind, Rank members);

 private:
  std::shared_ptr<const language::Program> program_;
  WorkloadOptions options_;
  std::unique_ptr<language::Interpreter> interpreter_;
};

}  // namespace etforge
