#pragma once

#include <cstddef>
#include <cstdint>

#include <sys/mman.h>

namespace etforge {

// Calls reserve(), and asks the kernel to back the memory with huge pages. Faulting in small pages
// can take longer than filling them.
template <typename Container>
void reserve_large(Container& items, std::size_t count) {
  items.reserve(count);
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{1} << 21U;
  const std::size_t bytes = items.capacity() * sizeof(items[0]);
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(items.data()) % kHugePage;
  if (bytes >= skipped + kHugePage) {
    ::madvise(reinterpret_cast<char*>(items.data()) + skipped,
              (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace etforge
