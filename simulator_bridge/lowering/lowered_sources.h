#pragma once

#include <memory>

#include "etforge/trace/node_sources.h"

namespace etforge {

// Returns the sources of the lowered form of a set with these sources, or null if it has none. A
// node that stands in for another has that one's line. One that only relays a message has none.
std::shared_ptr<const NodeSources> lowered_sources(std::shared_ptr<const NodeSources> before);

}  // namespace etforge
