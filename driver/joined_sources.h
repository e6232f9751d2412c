#pragma once

#include <memory>
#include <span>

#include "etforge/driver/simulate.h"
#include "etforge/trace/node_sources.h"

namespace etforge {

// Returns the sources of the set that join_jobs() makes of these jobs.
std::shared_ptr<const NodeSources> joined_sources(std::span<const PlacedJob> jobs);

}  // namespace etforge
