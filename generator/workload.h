#pragma once

#include <memory>
#include <string>
#include <vector>

#include "etforge/generator/compile/parameter.h"
#include "etforge/generator/ranks/workload_options.h"
#include "etforge/generator/syntax/source.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

namespace language {
struct Program;
}

struct Generated {
  TraceSet set;  // Modelled durations are still 0.
  // The value of every parameter and axis, as --set would take it.
  std::vector<std::pair<std::string, std::string>> parameters;
  // What `print` wrote, by rising rank, less what an earlier rank wrote too.
  std::vector<std::string> printed;
  Diagnostics warnings;
  bool has_algorithms = false;  // On collectives that are still to be expanded.
};

// A compiled workload file with its imports. Everything here throws Error.
class Workload {
 public:
  Workload(Source source, const Limits& limits);

  const std::string& description() const;
  const std::vector<Parameter>& parameters() const;

  const std::shared_ptr<const language::Program>& program() const { return program_; }
  // Tells it from another with other text.
  std::uint64_t fingerprint() const;

  // Evaluates it once for each class of ranks, in parallel. An error is that of the lowest rank.
  Generated generate(const WorkloadOptions& options) const;

 private:
  std::shared_ptr<const language::Program> program_;
};

}  // namespace etforge
