// Finds the loops in a sequence.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace etforge::lift {

// `count` rounds of `length` items. It is a single item if `count` is 1.
struct Repeat {
  bool is_loop() const { return count > 1; }

  std::size_t offset = 0;  // From the start of the enclosing round.
  std::size_t length = 1;
  std::size_t count = 1;
  std::vector<Repeat> body;
};

// Covers the sequence, and takes the loops that save the most items first.
std::vector<Repeat> find_repeats(std::span<const std::uint32_t> items);

}  // namespace etforge::lift
