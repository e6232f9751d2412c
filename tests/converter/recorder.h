// Small recordings of our own making, and ways to ask about the graphs that they become.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "etforge/converter/pytorch/recording.h"
#include "etforge/trace/annotations.h"

namespace etforge::test {

// An operator's input, as the host trace has it.
struct Value {
  std::string value;
  std::string shape = "[]";
  std::string type = "Int";
};
using Values = std::vector<Value>;

Value tensor(const std::vector<int>& shape);  // Of floats.
Value number(std::int64_t value);
Value flag(bool value);
Value text(const std::string& value);
Value list(const Values& items);
Value numbers(const std::vector<int>& values);
Value opaque();

// One rank's run. Times are microseconds, and an operator's caller is the last that holds it.
class Recorder {
 public:
  struct Operator {
    std::string name;
    double start = 0;
    double length = 0;
    Values inputs;
    int thread = 1;
    std::string args;  // Further members of its Kineto event's args.
    int id = 0;
    int parent = 0;
  };

  explicit Recorder(int rank = 0, int world = 1) : rank_(rank), world_(world) {}

  Operator& op(const std::string& name, double start, double length, Values inputs = {},
               int thread = 1);
  // Returns its correlation id.
  int runtime(const std::string& name, double start, double length, int thread = 1);
  void gpu(const std::string& name, int correlation, double start, double length, int stream = 7,
           const std::string& args = "", const std::string& category = "kernel");
  // A launch of 2 µs at `launch`, and its kernel.
  void kernel(const std::string& name, double launch, double start, double length, int stream = 7,
              const std::string& args = "");
  void event(std::string json) { events_.push_back(std::move(json)); }
  // record_param_comms with the inputs of schema 1.0.3, inside `call` if that is given.
  void nccl(const std::string& call, const std::string& name, double start, const Value& tensors,
            const std::string& group, int first, int stride, int size, int partner = -1);
  void groups(const std::string& json) { op("## process_group:init ##", 0, 0, {text(json)}); }

  std::string host(const std::string& schema = "1.1.1-chakra.0.0.4") const;
  std::string device() const;

  std::vector<Operator> operators;
  bool has_function_ids = true;
  bool has_rank = true;
  std::string trailer;  // Members after traceEvents.

 private:
  int rank_;
  int world_;
  int correlations_ = 100;
  std::vector<std::string> events_;
};

using Files = std::map<std::string, std::string>;
Files files_of(const std::vector<Recorder>& ranks);

// A conversion that has passed the verifier.
struct Converted : Conversion {
  std::uint64_t operator[](Count count) const { return report.statistics[count]; }
  std::string warnings() const;

  std::vector<NodeIndex> all(std::string_view name, Rank rank = 0) const;
  NodeIndex index(std::string_view name, Rank rank = 0) const;
  const Node& node(std::string_view name, Rank rank = 0) const {
    return set.graph(rank).nodes[index(name, rank)];
  }
  Annotations notes(std::string_view name, Rank rank = 0) const;
  // Of the operator with its continuations, in microseconds.
  double time_of(std::string_view name, Rank rank = 0) const;
  std::string caller_of(std::string_view name) const;
  bool precedes(std::string_view first, std::string_view second, Rank rank = 0) const;
  // Such as "all_reduce 4096 on 0 1" and "send 64 to 3".
  std::vector<std::string> calls(Rank rank = 0) const;
  // When the last rank ends, in microseconds, if nodes of this name take no time.
  double replay(std::string_view instant = "") const;
};

Converted convert(const Files& files, const RecordingOptions& options = {});
inline Converted convert(const Recorder& rank) { return convert(files_of({rank})); }
Converted convert_folder(const std::string& folder, const RecordingOptions& options = {});

using Calls = std::vector<std::string>;
using RecordRank = std::function<void(Recorder&, int rank)>;

std::vector<Recorder> job_of(int world, const RecordRank& record);
Converted convert_job(int world, const RecordRank& record);
// A list of one tensor.
Value floats(int count);
// A call of 5 µs, and then its label on a worker.
void gloo(Recorder& run, const std::string& call, const std::string& label, double start,
          double length, const Values& inputs, int worker);

std::string replaced(std::string text, std::string_view old_part, std::string_view new_part);

}  // namespace etforge::test
