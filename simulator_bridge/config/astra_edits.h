// What ASTRA-sim's files say about a system. They cannot say all that a system has.
#pragma once

#include "etforge/simulator_bridge/config/astra_config.h"

namespace etforge {

// Gives `system` the network, the peak, the memory bandwidth and the remote memory of the files.
void adopt_astra_files(const AstraConfig& files, System& system);

// Changes only those values of `system` in which `files` differ from what was `written` for it.
void adopt_astra_edits(const AstraConfig& written, const AstraConfig& files, System& system);

}  // namespace etforge
