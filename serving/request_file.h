#pragma once

#include "etforge/serving/load.h"

namespace etforge::serving {

// Reads a table of requests or JSON lines; docs/simulation.md lists the columns. Throws Error.
Load read_request_file(const std::string& file, const Limits& limits);

}  // namespace etforge::serving
