#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "etforge/base/limits.h"
#include "etforge/generator/source.h"
#include "etforge/trace/shape.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

namespace language {
struct Program;
}

// A `param` or a mesh axis.
struct Parameter {
  std::string name;
  std::string default_text;
  std::string description;
  bool is_axis = false;
  bool is_bundled = false;  // A bundled file declares it, if perhaps not first.
};

struct WorkloadOptions {
  std::map<std::string, std::string> settings;  // As after --set.
  std::optional<Rank> num_npus;
  std::string num_npus_source = "--num_npus";  // For messages.
  Rank usual_num_npus = 64;                    // Without `num_npus`, if the mesh can stretch to it.
  // The network for so many NPUs. Called only if the workload asks, from one thread at a time.
  std::function<Shape(Rank num_npus)> shape = [](Rank count) { return Shape{{count}}; };
  bool fold = true;
  Limits limits;
};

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
