// libFuzzer's entry point. $ETFORGE_FUZZ names the target.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "etforge/base/parallel.h"
#include "targets.h"

namespace {

const etforge::fuzz::FuzzTarget& chosen_target() {
  const char* name = std::getenv("ETFORGE_FUZZ");
  const auto all = etforge::fuzz::targets();
  const auto found = std::ranges::find(all, name ? name : "", &etforge::fuzz::FuzzTarget::name);
  if (found == all.end()) throw std::invalid_argument("$ETFORGE_FUZZ names no target");
  return *found;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const etforge::fuzz::FuzzTarget& target = chosen_target();
  etforge::run_serially([&] { outcome_of(target, {reinterpret_cast<const char*>(data), size}); });
  return 0;
}
