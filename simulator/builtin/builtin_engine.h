#pragma once

#include <memory>
#include <span>

#include "etforge/simulator/builtin/builtin_rules.h"
#include "etforge/simulator/network/network_model.h"

namespace etforge {

// Runs the jobs' matchings as they are, each on its network, and fills in their results.
void run_on_networks(std::span<const BuiltinJob> jobs,
                     std::span<const std::unique_ptr<NetworkModel>> networks);

}  // namespace etforge
