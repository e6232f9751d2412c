// The files of ASTRA-sim's ns-3 back end.
// - They hold the fabric with its placement, or else dimensions of switches, of which each outer
//   one has a switch for every rail and one above those. Links have their full rates, unless you
//   set an `efficiency`.
// - Parallel links become one, so no hashes collide on them. If NPUs of a machine share a leaf,
// each
//   gets a further switch on its link, since ns-3 would find both ways equally short.
// - Congestion control is DCQCN, and routing is ECMP. The buffer is 64 MiB, or 32 MiB more than any
//   switch sets aside for pauses.
// - `ns3_flow_times.out` gets each message's times. For the lengths of queues, put `QLEN_MON_START
//   0` in `ns3_config.txt`; every simulated 100 ns then costs time, even without traffic.
// - ns-3 cannot send 2 GiB at once, so `preferred-dataset-splits` is raised to suit the
//   collectives. A message of that size is refused.
// - ns-3 sizes windows and the room for pauses by the delays. At 400 Gb/s, a message takes 14%
//   longer over links of 25 ns than over links of 500 ns, and a link without delay may drop
//   packets.
// - A switch has at most 1,024 ports.
// - Without a fabric, or between its planes, a message to another machine and rail passes through a
//   neighbour of its receiver. On other fabrics it does not, so the analytical back ends would
//   charge it too little.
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
