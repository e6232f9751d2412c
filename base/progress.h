#pragma once

#include <cstdint>
#include <functional>

namespace etforge {

// Receives how many of `total` items are done, from any thread. It may throw to cancel the work.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

}  // namespace etforge
