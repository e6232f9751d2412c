// A number of NPUs changes the size of the outermost dimension, and a small job takes part of the
// inner ones. A further dimension repeats the last one's links and algorithms, and one of size 1 is
// left out with its algorithms. A custom collective is written for one number of NPUs, so files
// that name one are scaled only if --set names another.
#pragma once

#include "etforge/simulator_bridge/config/astra_config.h"

namespace etforge {

// Returns a user's files with the network of `system`, and with all else that they say. `before` is
// the system that the files described. Each dimension keeps its algorithms, and a new one gets
// those of the one inside it. A dimension in `new_topologies` gives up a topology that was passed
// on.
AstraConfig with_network_of(AstraConfig files, const System& before, const System& system,
                            const std::vector<std::size_t>& new_topologies);

}  // namespace etforge
