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
