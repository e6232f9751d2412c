#pragma once

#include "etforge/simulator_bridge/lowering/expand.h"

namespace etforge {

// ASTRA-sim charges a message only for the lowest dimension in which its ends differ. This sends
// such a message along one dimension at a time, outermost first, and gives each rank on its way a
// receive and a send that pass it on.
void relay_messages(Expansion& expansion, const Shape& shape, const Limits& limits);

}  // namespace etforge
