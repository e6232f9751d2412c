// The fixed-point units of LinkSharing. Loads and progress are exact sums of integers, so that they
// depend neither on the order of the flows nor on whether one stands for several.
#pragma once

#include <cstdint>

namespace etforge::link_units {

inline constexpr double kRateOfOne = 0x1p50;
inline constexpr double kWeightOfOne = 0x1p30;
inline constexpr __int128_t kCapacity = __int128_t{1} << 80U;

// Differences this small are only rounding, and following them up might never end.
inline constexpr unsigned kNoiseBits = 42;
inline constexpr __int128_t kOverload = kCapacity + (kCapacity >> kNoiseBits);
constexpr bool is_clearly_above(std::int64_t a, std::int64_t b) {
  return a - b > (b >> kNoiseBits) + 1;
}

// Quicker than a cast, which calls the compiler's library.
inline double as_double(__int128_t amount) {
  constexpr unsigned kLowBits = 63;
  if (amount < 0) return -as_double(-amount);
  const auto low = static_cast<std::int64_t>(amount & INT64_MAX);
  return static_cast<double>(static_cast<std::int64_t>(amount >> kLowBits)) * 0x1p63 +
         static_cast<double>(low);
}

}  // namespace etforge::link_units
