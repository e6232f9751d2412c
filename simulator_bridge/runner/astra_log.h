#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "etforge/trace/graph.h"

namespace etforge {

// That a node was issued or has ended, as ASTRA-sim logs it with `trace-enabled`.
struct LogEvent {
  bool is_issue = false;
  Rank rank = 0;
  std::uint64_t tick = 0;
  NodeId node = 0;
  std::string_view name;
  std::optional<NodeType> type;  // The CSV files of 2023 lack it.
  std::uint64_t line = 0;        // From 1.
};

// Calls visit() for each such line of today's log or of the old CSV, and passes over other lines.
// Throws Error on one that is damaged; messages call the file `name`.
void read_astra_log(std::string_view text, const std::string& name,
                    const std::function<void(const LogEvent&)>& visit);

}  // namespace etforge
