#pragma once

#include "etforge/serving/server.h"

namespace etforge::serving {

// Estimates how many such requests a full server completes in a second, by running it. Throws
// Error.
double capacity_for(const Server& server, const Load& load);

// A warning if requests arrive more quickly than the server can complete them. It may run the
// server again. Throws Error.
std::optional<Diagnostic> find_overload(const Server& server, const Load& load,
                                        const ServerRun& run);

}  // namespace etforge::serving
