// Graphs are large arrays that are written once, and with small pages, faulting them in takes as
// long as filling them. mimalloc can ask for huge pages.
#include <mimalloc.h>

namespace {

[[gnu::constructor]] void prefer_huge_pages() {
  mi_option_set_enabled_default(mi_option_large_os_pages, true);
}

}  // namespace
