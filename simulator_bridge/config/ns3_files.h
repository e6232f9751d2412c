#pragma once

#include <map>
#include <string>

#include "etforge/simulator_bridge/config/astra_config.h"

namespace etforge {

// What the run script needs to be told for these files.
inline constexpr const char* kNs3Flags =
    " --network-configuration=ns3_config.txt "
    "--logical-topology-configuration=ns3_logical_topology.json";

// By name, the files that ASTRA-sim's ns-3 back end needs in place of network.yml. Throws Error
// if they cannot hold the system's network.
std::map<std::string, std::string> ns3_files(const AstraConfig& config, const System& system);

}  // namespace etforge
