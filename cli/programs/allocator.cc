// Graphs are large arrays that are written once, and with small pages, faulting them in takes as
// long as filling them. mimalloc can ask for huge pages.
#include <cstdlib>
#include <new>

#include <mimalloc.h>

namespace {

[[gnu::constructor]] void prefer_huge_pages() {
  mi_option_set_enabled_default(mi_option_large_os_pages, true);
}

void* or_throw(void* memory) { return memory ? memory : throw std::bad_alloc(); }

}  // namespace

// mimalloc's own end the process without a word when memory runs out.
void* operator new(std::size_t size) { return or_throw(std::malloc(size)); }
void* operator new[](std::size_t size) { return or_throw(std::malloc(size)); }
