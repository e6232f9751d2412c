#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace etforge {

// Returns the ascending index pairs {in a, in b} of a common subsequence. It is a longest one if at
// most `reach` items are left out. Otherwise it is found piecewise, in time (a + b) × `reach`.
std::vector<std::pair<std::uint32_t, std::uint32_t>> align(std::span<const std::uint32_t> a,
                                                           std::span<const std::uint32_t> b,
                                                           std::int64_t reach);

}  // namespace etforge
