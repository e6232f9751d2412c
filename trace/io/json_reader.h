// The output of Chakra's jsonizer holds one rank: the number in a name such as trace.3.json, or
// else 0. So does a `workload_graph`, in which a node has `Id` and `NodeType`, and may have `Name`,
// `runtime`, `data_deps`, `ctrlDeps`, `is_cpu_op`, `num_ops`, `tensor_size` and the `comm_` keys.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "etforge/base/json.h"
#include "etforge/trace/et_reader.h"

// Traces in three layouts of JSON: etforge's document, what Chakra's jsonizer writes, and the
// `workload_graph` of Chakra's feeder.
namespace etforge {

struct JsonTraces {
  std::map<Rank, TraceMessages> ranks;  // At least one.
  // The keys of etforge's document other than `ranks`. Null for the other layouts.
  Json members;
  Diagnostics warnings;
};

// Whether a file that begins with `start` is in one of these layouts.
bool is_json_traces(std::string_view start);

// `rank` is used for layouts that do not state a rank. Throws Error, naming the file `name`.
JsonTraces parse_json_traces(std::string text, const std::string& name, Rank rank);

}  // namespace etforge
