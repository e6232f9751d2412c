// If `rank` reaches only the names and the work of compute nodes, `generate` verifies and lowers an
// outline with the lowest rank of each path through the program, and evaluates each other rank only
// as it writes it. Jitter works in the same way. Both apply from 200,000 nodes on, and the
// outline's durations then decide the order of the transfers for ASTRA-sim. All ranks are held at
// once if such a value is compared, put in a list or used for a transfer, and with --expand, host
// nodes or ASTRA-sim's roofline.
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
  // The output of `print`, in order of rank, without lines that a lower rank also printed.
  std::vector<std::string> printed;
  Diagnostics warnings;
  bool has_algorithms = false;  // Whether any collective names an algorithm to expand it with.
};

// A compiled workload file with its imports. Everything here throws Error.
class Workload {
 public:
  Workload(Source source, const Limits& limits);

  const std::string& description() const;
  const std::vector<Parameter>& parameters() const;
  // The system whose times it has, if it names one.
  std::optional<std::string> measured_on() const;
  // The parameters that are mesh axes: those of each part, innermost first.
  std::vector<Parameter> axes() const;

  const std::shared_ptr<const language::Program>& program() const { return program_; }
  // Returns a hash of the text of all its source files.
  std::uint64_t fingerprint() const;

  // Returns the options with each setting under its parameter's full name, as an interpreter needs.
  WorkloadOptions resolved(WorkloadOptions options) const;
  // Evaluates each class of ranks once, in parallel. If several fail, the lowest rank's error wins.
  Generated generate(const WorkloadOptions& options) const;

 private:
  std::shared_ptr<const language::Program> program_;
};

}  // namespace etforge
