#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/base/limits.h"
#include "etforge/trace/graph.h"

namespace etforge {

// The attributes with which a collective in a file names its group.
struct GroupReference {
  std::string name;            // pg_name; empty if there is none.
  std::vector<bool> involved;  // involved_dim; empty if there is none.
  auto operator<=>(const GroupReference&) const = default;
};

// Where a file first has text that is not UTF-8.
struct BadText {
  enum class Place : std::uint8_t { kName, kAttribute, kHeader };

  Place place = Place::kName;
  NodeId node = 0;
};

// How a file was stored, which some consumers care about.
struct FileFacts {
  bool is_gzip = false;
  bool has_header = true;
  bool is_old_schema = false;
  std::optional<BadText> bad_text;  // Set only by read_trace_set(), which also repairs the text.
  // The next two come from the header of a file that etforge wrote.
  std::optional<std::uint64_t> promised_nodes;
  Rank lowered_from = 0;  // How many ranks the set had before it was lowered, if it was.
};

// One file, not yet resolved against the rest of its set. `graph.groups` is empty, a collective's
// group index refers to `groups` below, and an all-gather's `bytes` is the size of one shard.
struct TraceFile {
  Graph graph;
  std::vector<GroupReference> groups;
  FileFacts facts;
};

struct ReadOptions {
  std::optional<Rank> rank;  // The rank that the file belongs to, if known.
  Limits limits;
  // Called with the header and then each node, in file order, encoded in today's schema.
  std::function<void(std::string_view message)> on_message;
};

// Reads an .et file of any schema version, plain or gzipped. Faults of the graph (dangling or
// duplicate ids, cycles, bad attributes) are kept for the verifier; unreadable bytes throw Error.
TraceFile read_trace_file(const std::string& path, const ReadOptions& options = {});

// A file's messages in today's schema, in the file's order.
struct TraceMessages {
  std::optional<std::string> header;
  std::vector<std::string> nodes;

  // Returns the messages encoded as an .et file.
  std::string bytes() const;
};

// These two make the same checks as read_trace_file(). Error messages call the file `name`.
TraceMessages read_trace_messages(const std::string& path, const Limits& limits);
TraceFile decode_trace(const TraceMessages& messages, const std::string& name,
                       const ReadOptions& options);

}  // namespace etforge
