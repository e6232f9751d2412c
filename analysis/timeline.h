#pragma once

#include <string>
#include <vector>

#include "etforge/driver/simulate.h"

// Timelines in Chrome's trace event format.
namespace etforge {

// The node's stream, or if it names none, its sort: "compute", "collectives", "sends" and so on.
std::string_view track_of(const Node& node, const Annotations& notes);
// Its operator class, or its kind of communication.
std::string_view category_of(const Node& node, const Annotations& notes);

// Returns the timeline of `ranks`, or if that is empty, of one rank of each rank class.
std::string timeline_of(const Simulation& simulation, std::vector<Rank> ranks);

struct LogTimeline {
  std::string text;
  std::uint64_t nodes = 0;
  Diagnostics warnings;
};

// Builds a timeline from ASTRA-sim's log, which messages call `name`. Throws Error.
LogTimeline timeline_of_log(std::string_view log, const std::string& name, double megahertz,
                            std::optional<Rank> num_npus);

}  // namespace etforge
