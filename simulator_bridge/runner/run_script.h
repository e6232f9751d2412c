#pragma once

#include <string>
#include <string_view>

#include "etforge/trace/axis.h"

namespace etforge {

inline constexpr std::string_view kRunScript = "run_astra_sim.sh";

// The shell script that runs an output folder with so many traces in ASTRA-sim.
std::string run_script(Rank ranks);

}  // namespace etforge
