// The topology files of ASTRA-sim's ns-3 back end and of SimAI.
//
// The nodes that are no switches are the NPUs, in their order. As in ns-3 and SimAI, NPUs do not
// forward, only the last link of a pair counts, NVSwitches are preferred, and routing is ECMP
// without PXN. Error rates are not modelled. A switch is called a leaf, a spine or a core by its
// distance from the NPUs, and keeps its number.
#pragma once

#include <string_view>

#include "etforge/system/fabric.h"

namespace etforge {

// Whether the text starts with a number, as only these files do.
bool is_topology_file(std::string_view text);

// Throws Error, with the line of the fault.
Fabric parse_topology(std::string_view text, std::string_view name);

}  // namespace etforge
