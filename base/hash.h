#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace etforge {

// Mixes `value` into `state` with the SplitMix64 finaliser. The result must be the same on every
// platform, because seeded random numbers are made from it.
constexpr std::uint64_t mix(std::uint64_t state, std::uint64_t value) {
  std::uint64_t x = state + value + 0x9E3779B97F4A7C15ULL;
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31U);
}

constexpr std::uint64_t mix_text(std::uint64_t state, std::string_view text) {
  for (const char c : text) state = mix(state, static_cast<unsigned char>(c));
  return mix(state, text.size());
}

struct VectorHash {
  template <typename Integer>
  std::size_t operator()(const std::vector<Integer>& values) const {
    std::uint64_t state = 0;
    for (const Integer value : values) state = mix(state, static_cast<std::uint64_t>(value));
    return state;
  }
};

}  // namespace etforge
