// Makes the graph of a fabric. The functions throw Error.
//
// A tree has two levels if the spines have the ports for all leaves, or all are in one pod. Its
// uplinks' bandwidth is adjusted so that a whole number of links gives the exact ratio. In a
// twisted torus, links that wrap around a short side also go half way round each long side. The
// switches of a dragonfly's group are fully connected.
//
// A new builder is a function here, with its keys in fabric_spec.cc; routing and folding work on
// any graph.
#pragma once

#include "etforge/system/fabric.h"
#include "etforge/system/system.h"

namespace etforge {

// The dimension whose place the system's fabric takes. It lends the fabric its efficiency and its
// ramp, and the defaults for the NPUs' links.
const Dimension& dimension_of_fabric(const System& system);

// The system's fabric, without faults, for a job of the system's shape.
Fabric build_fabric(const System& system);

// Adds the switches and links of a fat tree to a fabric that has its NPUs. `access` is the link of
// an NPU, over all planes.
void build_fat_tree(const FabricSpec& spec, Link access, Fabric& fabric);

}  // namespace etforge
