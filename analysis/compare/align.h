#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace etforge {

// The places {in a, in b} of a common subsequence, rising. It is a longest one if no more than
// `reach` items are left out. Beyond that it is found in stretches, in time (a + b) × `reach`.
std::vector<std::pair<std::uint32_t, std::uint32_t>> align(std::span<const std::uint32_t> a,
                                                           std::span<const std::uint32_t> b,
                                                           std::int64_t reach);

}  // namespace etforge
