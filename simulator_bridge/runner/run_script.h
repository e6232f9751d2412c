#pragma once

#include <string>
#include <string_view>

#include "etforge/trace/axis.h"

namespace etforge {

inline constexpr std::string_view kRunScript = "run_astra_sim.sh";

// Returns the shell script that runs an output folder of `ranks` traces in ASTRA-sim.
std::string run_script(Rank ranks);

}  // namespace etforge
