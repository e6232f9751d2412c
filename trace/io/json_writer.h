#pragma once

#include <string>
#include <string_view>

#include "etforge/base/json.h"
#include "etforge/trace/et_reader.h"

// Traces in protobuf's JSON mapping; docs/formats.md has the layouts. Everything here throws Error.
// Fields that the schema lacks have no place in that mapping, and get a warning.
namespace etforge {

// The key that marks etforge's document. Its value is the layout's version.
inline constexpr std::string_view kJsonTracesKey = "etforge_traces";
inline constexpr std::uint64_t kJsonTracesVersion = 1;

// One document for any number of ranks, with a line for each node.
class JsonTraceWriter {
 public:
  // `members` is an object with the document's keys other than `ranks`.
  explicit JsonTraceWriter(const Json& members);

  void add_rank(Rank rank, const TraceMessages& messages, Diagnostics& warnings);
  std::size_t size() const { return text_.size(); }
  std::string finish() &&;

 private:
  std::string text_;
  bool is_empty_ = true;
};

// Formats a trace as Chakra's jsonizer does: indented objects with no separator. Diagnostics call
// the trace `name`.
std::string jsonize(const TraceMessages& messages, const std::string& name, Diagnostics& warnings);

}  // namespace etforge
