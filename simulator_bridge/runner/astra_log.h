#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "etforge/trace/graph.h"

namespace etforge {

// One line of ASTRA-sim's `trace-enabled` log: a node was issued, or has ended.
struct LogEvent {
  bool is_issue = false;
  Rank rank = 0;
  std::uint64_t tick = 0;
  NodeId node = 0;
  std::string_view name;
  std::optional<NodeType> type;  // The CSV files of 2023 lack it.
  std::uint64_t line = 0;        // From 1.
};

// Calls visit() for each event in a log, in the current format or the old CSV, and skips other
// lines. Throws Error on a damaged event; messages call the file `name`.
void read_astra_log(std::string_view text, const std::string& name,
                    const std::function<void(const LogEvent&)>& visit);

}  // namespace etforge
