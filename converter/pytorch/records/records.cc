#include "etforge/converter/pytorch/records/records.h"

#include <algorithm>

namespace etforge::pytorch {

std::string_view TextArena::keep(std::string_view text) {
  constexpr std::size_t kSmallestBlock = 1U << 10U;
  constexpr std::size_t kLargestBlock = 1U << 14U;
  if (text.empty()) return {};
  if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < text.size()) {
    blocks_.emplace_back().reserve(
        std::max(text.size(), std::clamp(bytes_, kSmallestBlock, kLargestBlock)));
    bytes_ += blocks_.back().capacity();
  }
  std::vector<char>& block = blocks_.back();
  block.insert(block.end(), text.begin(), text.end());
  return {block.data() + block.size() - text.size(), text.size()};
}

}  // namespace etforge::pytorch
